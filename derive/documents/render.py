"""A solution in any format."""

from collections.abc import Sequence
from pathlib import Path

from derive.documents.dialects import Dialect, Markdown, Tex, Text
from derive.documents.files import replace_files
from derive.documents.record import as_json
from derive.documents.style import style_of
from derive.documents.wording import Wording
from derive.documents.worked import worked
from derive.errors import InputError
from derive.model.problem import Problem
from derive.steps import Derivation

SUFFIXES = {".txt": "text", ".json": "json", ".tex": "tex", ".md": "md"}
_DIALECTS: dict[str, type[Dialect]] = {"text": Text, "tex": Tex, "md": Markdown}


def render(
    problem: Problem,
    derivations: Sequence[Derivation],
    format: str,
    *,
    detail: str = "all",
    fragment: bool = False,
    templates: Path | None = None,
) -> str | bytes:
    wording = Wording(style_of(problem.model), templates and Path(templates))
    if format == "json":
        return as_json(problem, derivations, wording, detail)
    from derive.documents.layout import fill

    dialect = _DIALECTS[format](wording.style)
    name = "problem" if fragment or format != "tex" else "document"
    return fill(f"{name}.{'txt' if format == 'text' else format}", dialect, wording, problem=worked(problem, derivations, wording, detail))


def write(problem: Problem, derivations: Sequence[Derivation], path: Path, **options: object) -> None:
    if path.suffix not in SUFFIXES:
        raise InputError(f"Cannot tell the format of `{path}`. End its name in {', '.join(SUFFIXES)}.")
    replace_files({path: render(problem, derivations, SUFFIXES[path.suffix], **options)})  # type: ignore[arg-type]
