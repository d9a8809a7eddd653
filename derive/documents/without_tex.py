"""A PDF where there is no TeX: pandoc reads the LaTeX, and Typst sets it."""

import re
from pathlib import Path

from derive.errors import InputError

# What pandoc would drop or refuse, respelt in order.
_RESPELT = {
    r" \\\\\n(.*) \\tag\*\{\\small (.*)\}": r"\n\\intertext{\2}\n\1",
    r" \\\\\n(.*) \\tag\*\{\\parbox\{\d+em\}\{\\raggedleft\\small (.*)\}\}": r"\n\\intertext{\2}\n\1",
    r"\n\\intertext\{(.*)\}\n": r"\n\\end{align*}\n\1\n\\begin{align*}\n",
    r"\\\\\*\n": r"\\\\\n",
    r"\\resizebox\{[^{}]*\}\{!\}\{\$\\displaystyle (.*)\$\}": r"\1",
    r"\\resizebox\{\\linewidth\}\{!\}": "",
    r"\\(begin|end)\{itemize\}": "",
    r"\\item\[(.*?)\]": r"\n\n\1 ",
    r"\\makebox\[\w+\]\[l\]\{(\\textbf\{\w+\})\}": r"\1 ",
    r"\\begin\{frame\}(\[[a-z,]*\])?\{(.*?)\}(?:\{(.*)\})?\n": r"\\subsection*{\2}\n\3\n\n\\begin{frame}\n",
}
_OPTIONS = ["--standalone", "--sandbox", "--variable=mainfont:New Computer Modern"]


def by_typst(source: str, folder: Path) -> bytes:
    """The document's images are in the folder."""
    try:
        import pypandoc
        import typst
    except ImportError:
        raise InputError('A PDF needs TeX, or else `pip install "derive-stats[pdf]"`. HTML needs neither.') from None
    for pattern, replacement in _RESPELT.items():
        source = re.sub(pattern, replacement, source)
    main = folder / "document.typ"
    try:
        main.write_text(pypandoc.convert_text(source, "typst", "latex", _OPTIONS), encoding="utf-8")
        return bytes(typst.compile(str(main), root=str(folder)))
    except (RuntimeError, typst.TypstError) as error:
        raise InputError(f"Without TeX, the document could not be set: {error}") from None
