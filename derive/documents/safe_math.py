"""Whether LaTeX from a problem file is mathematics and nothing more.

TeX can read files, and a command can be spelt in many ways. So only the commands listed here get through.
"""

import re
from functools import cache

from derive.notation.vocabulary import GREEK

_SYMBOLS = """
    varepsilon vartheta varphi varrho varsigma ell infty partial nabla prime top perp emptyset varnothing
    le leq ge geq ne neq ll gg approx sim simeq cong equiv propto mid parallel in notin subset subseteq supset
    to mapsto rightarrow leftarrow Rightarrow Leftarrow Leftrightarrow implies iff forall exists neg land lor wedge vee
    pm mp times cdot div ast star circ cap cup setminus otimes oplus dots ldots cdots vdots ddots colon
    sum prod int iint bigcup bigcap limits displaystyle textstyle quad qquad
    log ln exp sin cos tan arcsin arccos arctan sinh cosh tanh max min sup inf lim det Pr
    langle rangle lfloor rfloor lceil rceil lvert rvert lVert rVert vert Vert
"""
_OF_ONE = "hat bar tilde vec dot widehat widetilde overline underline sqrt mathrm mathbf mathit mathcal mathbb mathsf"
_OF_ONE += " boldsymbol operatorname"
_ARGUMENTS = {
    **dict.fromkeys((*_SYMBOLS.split(), *(GREEK.keys() - {"omicron"}), *",;:! {}|%#&_$"), 0),
    **dict.fromkeys(_OF_ONE.split(), 1),
    **dict.fromkeys(("frac", "tfrac", "dfrac", "binom", "overset", "underset", "stackrel"), 2),
}
_LONGEST = 2000
_FENCE = r"(?:[()\[\]|./]|\\[{}|]|\\[lr](?:angle|floor|ceil|vert|Vert)\b)"
_SIZED = re.compile(rf"\\[bB]igg?[lr]? ?{_FENCE}")
_TEXT = re.compile(r"\\text(?:rm|it|bf)? ?\{[A-Za-z0-9 .,;:!?'()/+=-]*\}")
_SIGN = re.compile(r"\\([A-Za-z]+|.)|[A-Za-z0-9+\-*/=<>()\[\]|.,;:!?'~]")
_GROUPS = (
    re.compile(r"\{([^{}]*)\}"),
    re.compile(rf"\\left ?{_FENCE}((?:(?!\\left\b|\\right\b).)*)\\right ?{_FENCE}"),
    re.compile(r"\\begin\{(?P<name>cases|[pb]?matrix)\}((?:(?!\\begin\b).)*?)\\end\{(?P=name)\}"),
)


@cache
def is_safe(source: str) -> bool:
    """Each innermost group is checked and then stands as one letter, until none is left."""
    if len(source) > _LONGEST:
        return False
    source = _SIZED.sub("x", _TEXT.sub("x", source.replace("\\\\", "\0")))
    source = re.sub(r"(?<!\\left)(?<!\\right)\\[{}]", "(", source)
    source = re.sub(r"\\(left|right)\\[{}]", r"\\\1(", source)
    while found := _innermost(source):
        cells = re.split(r"(?<!\\)&|\0", found[2]) if found.groupdict() else [found[1]]
        if not all(map(_is_flat, cells)):
            return False
        source = f"{source[: found.start()]} x {source[found.end() :]}"
    return _is_flat(source)


def _innermost(source: str) -> re.Match[str] | None:
    found = (each for group in _GROUPS for each in group.finditer(source))
    groups = (each for each in found if not source[: each.start()].endswith((r"\begin", r"\end")))
    return min(groups, key=lambda each: len(each[0]), default=None)


def _is_flat(source: str) -> bool:
    """Known signs only, each command with its arguments, and no letter with two scripts of one kind."""
    owed, scripts = 0, ""
    for token in re.findall(r"\\[A-Za-z]+|\\.|\S", source):
        if token in "^_":
            if owed or token in scripts:
                return False
            owed, scripts = 1, scripts + token
            continue
        sign = _SIGN.fullmatch(token)
        if not sign or (sign[1] and sign[1] not in _ARGUMENTS):
            return False
        scripts = scripts if owed else ""
        owed = max(owed - 1, 0) + _ARGUMENTS.get(sign[1], 0)
    return not owed
