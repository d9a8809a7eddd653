"""What a benchmark of numeric functions is made of, and how its table is printed."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from derive.numeric.native.threads import thread_count

Function = Callable[..., Any]


@dataclass(frozen=True)
class Workload:
    """The peers take the same keywords as our function, with `statistics` spread out as `n` and `s`."""

    name: str
    model: str
    questions: Sequence[str]
    inputs: Callable[[np.random.Generator], dict[str, Any]]
    numpy: Function  # As an expert would write it. It checks nothing.
    scipy: Function | None = None
    formula: str | None = field(default=None, kw_only=True)  # For `sympy.lambdify`.


def spread(inputs: dict[str, Any]) -> dict[str, Any]:
    statistics = zip("nst", inputs.get("statistics", {}).values(), strict=False)
    return {name: value for name, value in inputs.items() if name != "statistics"} | dict(statistics)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "SymPy", "llvmlite"))
    return f"{cpu}, {thread_count()} threads; Python {platform.python_version()}, {packages}"
