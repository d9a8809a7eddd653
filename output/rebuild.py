"""Rebuild this folder from `course.toml`, `homework.toml` and the built-in examples: `python output/rebuild.py`.

It needs TeX, and `pdftoppm` for the page that the README shows.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from derive.files.problem_file import examples, read_source
from derive.sheets.build import build

HERE = Path(__file__).parent
FOLDERS = ("course", "homework", "examples")
SHOWCASE = "sunrise-day-n"


def rebuild(folder: Path, *, compiled: bool = True) -> list[str]:
    """Returns the questions that were left unanswered."""
    formats = ["tex", *["pdf"] * compiled]
    course = build(HERE / "course.toml", folder / "course", formats=formats)
    homework = build(HERE / "homework.toml", folder / "homework", formats=[*formats, "moodle", "qti"], seed=1)
    solutions = {each.entry.source.title: each.solutions[0] for each in course.exercises}
    for name, path in examples().items():
        others = ("pdf", "html", "ipynb") if name == SHOWCASE and compiled else ()
        for suffix in ("tex", "md", *others):
            solutions[read_source(path).title].write(folder / "examples" / f"{name}.{suffix}", figures=suffix != "tex")
    return [*course.unanswered, *homework.unanswered]


def main() -> int:
    os.environ |= {"SOURCE_DATE_EPOCH": "0"}  # The same source then gives the same PDF.
    for name in FOLDERS:
        shutil.rmtree(HERE / name, ignore_errors=True)
    unanswered = rebuild(HERE)
    page = HERE / "examples" / f"{SHOWCASE}.pdf"
    subprocess.run(["pdftoppm", "-png", "-gray", "-singlefile", "-r", "100", page, HERE / "sunrise"], check=True)
    print(*unanswered, sep="\n", end="", file=sys.stderr)
    return int(bool(unanswered))


if __name__ == "__main__":
    sys.exit(main())
