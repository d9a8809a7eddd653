"""How much goes on one slide. Heights are in ems, and err on the tall side."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from derive.documents.dialects import Text
from derive.documents.lines import Equation, Line
from derive.documents.prose import Prose
from derive.documents.rows import Rows
from derive.documents.tex import Tex
from derive.documents.worked import Part, Worked
from derive.steps import Table

ROOM, _HEIGHT, _CHARACTERS = 36.0, 20.0, 85
_TEXT, _TALL, _AROUND = 1.2, 3.0, 0.6
T = TypeVar("T")


@dataclass(frozen=True)
class Slides:
    dialect: Tex

    def opening(self, problem: Worked, lead_in: Prose) -> list[list[Line]]:
        """The statement, the model and the data."""
        lines = [Line(paragraph) for paragraph in problem.statement]
        lines += [Line(Prose() if k else lead_in, equation) for k, equation in enumerate(problem.model)]
        lines += [Line(fact) for fact in problem.facts] + [Line(Prose(), equation) for equation in problem.arrays]
        lines += [Line(Prose(), table=problem.table)] if problem.table else []
        return _filled(lines, [self.height(line) for line in lines], _HEIGHT)

    def steps(self, part: Part) -> list[list[Line]]:
        return _filled(part.lines, [*map(self.height, part.lines)], _HEIGHT - self.height(part.question) + _TEXT)

    def height(self, item: Prose | Equation | Table | Line | None) -> float:
        match item:
            case Line():
                return self.height(item.reason) + self.height(item.equation) + self.height(item.table) + item.boxed
            case Prose() if item:
                return math.ceil(len(Text(self.dialect.style).put(item)) / _CHARACTERS) * _TEXT + _AROUND
            case Equation():
                return sum(_row_height(" ".join(row)) for row in Rows(self.dialect.style, ROOM).alone(item)) + _AROUND
            case Table():
                return 1.3 * len(item.rows) + 4
        return 0.0


def _row_height(row: str) -> float:
    levels = bool(re.search(r"\\(frac|sum|prod|int|binom|Big)", row)) + 0.3 * bool(
        re.search(r"\\frac.*\\(frac|sum)", row)
    )
    return max(_TEXT + 0.2, levels * _TALL, (row.count("\\\\") + 1) * (_TEXT + 0.3 * levels + 0.1))


def _filled(items: Sequence[T], heights: Sequence[float], room: float) -> list[list[T]]:
    pages: list[list[T]] = []
    used = math.inf
    for item, height in zip(items, heights, strict=True):
        if used + height > room:
            pages.append([])
            used = 0
        pages[-1].append(item)
        used += height
    # A last line is not left alone on a slide, with no sight of what it follows from.
    if len(pages) > 1 and len(pages[-1]) == 1 and len(pages[-2]) > 2 and sum(heights[-2:]) <= room:
        pages[-1].insert(0, pages[-2].pop())
    return pages
