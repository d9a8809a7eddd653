"""LaTeX as a dialect."""

import re
from collections.abc import Sequence
from functools import lru_cache

from derive.documents.dialects import Dialect
from derive.documents.lines import Equation, Line
from derive.documents.prose import Prose
from derive.documents.rows import Rows, aligned, displayed
from derive.notation.vocabulary import GREEK
from derive.notation.width import width

_SIGNS = {"≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "∞": "infty", "∼": "sim", "∈": "in", "∑": "sum", "√": "surd"}
_SIGNS |= {letter: name for name, letter in GREEK.items() if name != "omicron"}
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "−": "$-$",
        "[": "{[}",
        "]": "{]}",  # Neither may be taken for an optional argument.
        **{sign: f"$\\{name}$" for sign, name in _SIGNS.items()},
    }
)
# All that pdfTeX's standard fonts lack.
_FOREIGN = re.compile(
    "[^\x00-\x7e\xa0-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e–—‘’“”„…•€→]"
)


_KEEP = " \\\\*\n"  # No page break falls between the rows of one line.
_GUTTER, _NARROWEST_TAG, _WIDEST_TAG, _SMALL_LETTER = 2.0, 10, 20, 0.45  # In ems.


def foreign_characters(source: str) -> list[str]:
    """Their codes in hexadecimal."""
    return sorted({f"{ord(character):04X}" for character in _FOREIGN.findall(source)})


class Tex(Dialect):
    folder = "tex"

    def text(self, text: str) -> str:
        """A very long word, such as an address, may be broken."""
        parts = re.findall(r".{1,4}", text) if re.search(r"\S{40}", text) else [text]
        return r"\allowbreak{}".join(part.translate(_ESCAPES) for part in parts)

    def code(self, text: str) -> str:
        parts = re.findall(r"[^*/(,]+[*/(,]*|.", text)
        return r"\texttt{" + r"\allowbreak{}".join(map(self.text, parts)) + "}"

    def chain(self, lines: Sequence[Line]) -> str:
        """The body of an `align*`. The reasons after the first stand in the margin, or above a line that fills it."""
        return self._chain(tuple(lines))

    @lru_cache(maxsize=1024)  # noqa: B019 (the variants of a sheet share all their lines but the last)
    def _chain(self, lines: tuple[Line, ...]) -> str:
        first, *rest = Rows(self.style, self.room).chain(lines)
        source = aligned(first, _KEEP)
        for line, rows in zip(lines[1:], rest, strict=True):
            if tag := self._tag(line.reason, self.room - width(first[0][0]) - width(rows[0][1]) - _GUTTER, len(rows)):
                source += f" \\\\\n{aligned(rows)} \\tag*{{{tag}}}"
            else:
                source += f"\n\\intertext{{{self.put(line.reason)}}}\n{aligned(rows, _KEEP)}"
        return source

    def _tag(self, reason: Prose, margin: float, rows: int) -> str | None:
        text = self.put(reason)
        formulas = [width(formula) for formula in re.findall(r"\$(.*?)\$", text)]
        size = _SMALL_LETTER * len(re.sub(r"\$.*?\$", "", text)) + sum(formulas)
        if rows == 1 and size <= margin:
            return rf"\small {text}"
        margin = int(min(margin, _WIDEST_TAG))
        fits = rows == 1 and margin >= max([_NARROWEST_TAG, *formulas]) and size <= 2.5 * margin
        return rf"\parbox{{{margin}em}}{{\raggedleft\small {text}}}" if fits else None

    def boxed(self, equation: Equation) -> str:
        return displayed(Rows(self.style, self.room - 1.5).alone(equation))
