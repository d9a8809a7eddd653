"""What the checker found, as data. The sentences are in `templates/check`."""

from dataclasses import dataclass
from typing import Literal

from derive.notation.tree import Node

Outcome = Literal["right", "wrong", "definition", "unchecked"]


@dataclass(frozen=True)
class Counterexample:
    """Under a `\\propto` or a `+ const` it takes two values of the variable: `other` is then the second point."""

    values: tuple[tuple[Node, Node], ...]
    left: Node | None
    right: Node | None
    other: "Counterexample | None" = None


@dataclass(frozen=True)
class Finding:
    """The verdict on one relation sign."""

    line: int
    verdict: Outcome
    cause: str = ""  # The key of a sentence in `check/causes.toml`.
    what: str = ""  # The name or the symbol that the sentence quotes.
    left: Node | None = None  # The sides as they were read.
    sign: str = "="
    right: Node | None = None
    carries: int | None = None  # The line of the slip that it follows from.
    slip: str | None = None  # The key of a sentence in `check/slips.toml`.
    corrected: tuple[Node, Node] | None = None
    counterexample: Counterexample | None = None
    is_result: bool = False  # It states the value of something that the problem could ask for.
