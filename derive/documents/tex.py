"""LaTeX as a dialect."""

import re
from collections.abc import Sequence

from derive.documents.dialects import Dialect
from derive.documents.lines import Equation, Line
from derive.documents.rows import Rows, aligned, displayed
from derive.notation.vocabulary import GREEK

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
        """The body of an `align*`, with the reasons of all lines but the first."""
        first, *rest = map(aligned, Rows(self.style, self.room).chain(lines))
        reasons = (f"\n\\intertext{{{self.put(line.reason)}}}\n" if line.reason else " \\\\\n" for line in lines[1:])
        return first + "".join(reason + rows for reason, rows in zip(reasons, rest, strict=True))

    def boxed(self, equation: Equation) -> str:
        return displayed(Rows(self.style, self.room - 1.5).alone(equation))
