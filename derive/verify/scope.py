"""A point: a value for every name, and a sample for every observed variable."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.model.model import Model
from derive.notation.tree import Node
from derive.verify.arithmetic import Value


@dataclass
class Doubt:
    """Tracks inexact arithmetic. When `shaking`, each inexact value moves by its error, to show its effect."""

    inexact: bool = False
    sampled: bool = False  # An error is then a standard error, not a bound.
    shaking: random.Random | None = None

    def blur(self, value: Value, error: Value) -> Value:
        self.inexact = True
        if self.shaking is None:
            return value
        return value + error * self.shaking.choice((-1, 1)) * self.shaking.uniform(0.5, 1.5)


@dataclass(frozen=True)
class Sample:
    """With `weights`, each draw counts that many times, so that a few of them can stand for any given statistics."""

    draws: Sequence[Value] | Any  # A long sample is an array of floats.
    weights: Sequence[Value] | None = None


@dataclass(frozen=True)
class Scope:
    model: Model
    values: Mapping[str, Value]
    samples: Mapping[str, Sample] = field(default_factory=dict)
    definitions: Mapping[Node, Node] = field(default_factory=dict)  # Read anew at each use, as macros are.
    doubt: Doubt = field(default_factory=Doubt)
    rank: int = 0  # How many axes a batch has here. An integral or a sample adds one in front.
    memory: dict[Any, Any] = field(default_factory=dict)  # What has been worked out for these samples.

    def having(self, values: Mapping[str, Value], *, new_axes: int = 0) -> Scope:
        merged = {**self.values, **values}
        return Scope(self.model, merged, self.samples, self.definitions, self.doubt, self.rank + new_axes, self.memory)

    def resampled(self, samples: Mapping[str, Sample]) -> Scope:
        return replace(self, samples={**self.samples, **samples}, memory={})
