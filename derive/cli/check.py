"""find the first wrong line of a derivation

examples:
  derive check homework.tex --model "x ~ Exponential(rate=lambda)"
  derive check notes.md --problem problem.toml --hint
  derive check work.ipynb --problem problem.toml -o report.html
  derive check submissions/ --problem problem.toml -o graded/

exit status: 0 all right, 1 a wrong step, 2 the input could not be read, 3 nothing wrong but something unchecked
"""

import argparse
from collections import Counter
from pathlib import Path

from derive.cli._given import add_given, read_given
from derive.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("work", type=Path, help="a .tex, .md, .qmd, .Rmd, .ipynb or .txt file, or a folder of them")
    about = parser.add_mutually_exclusive_group()
    about.add_argument("-p", "--problem", help="a problem file, or the name of a built-in example")
    about.add_argument("-m", "--model", help="the model as text; with neither, only the algebra is checked")
    add_given(parser)
    parser.add_argument("--hint", action="store_true", help="name the line and the kind of slip, but no answer")
    parser.add_argument("--format", choices=("text", "json", "html"), help="text by default; html for a folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help=".txt, .json or .html; for a folder, a folder"
    )
    parser.add_argument("--templates", type=Path, metavar="DIR", help="templates to use in place of the built-in ones")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="files to grade at a time; one a core by default")
    parser.add_argument("--time-limit", type=float, default=60, metavar="S", help="seconds for each file of a folder")


def run(arguments: argparse.Namespace) -> int:
    from derive.checking import check

    if arguments.output and arguments.output.resolve() == arguments.work.resolve():
        raise InputError(
            f"The report would replace or lie among the work itself. Choose another place than `{arguments.output}`."
        )
    problem, given = arguments.problem or arguments.model, read_given(arguments.given)
    if arguments.work.is_dir():
        return _grade(arguments, problem, given)
    report = check(arguments.work, problem, given=given, hint=arguments.hint)
    if arguments.output:
        report.write(arguments.output, templates=arguments.templates)
    if arguments.format or not arguments.output:
        print(report.render(arguments.format or "text", templates=arguments.templates).rstrip("\n"))
    return report.exit_status


def _grade(arguments: argparse.Namespace, problem: str | None, given: dict[str, object]) -> int:
    from derive.checking.check import model_of
    from derive.checking.folder import Grading, grade
    from derive.checking.report import FORMATS

    if (arguments.jobs is not None and arguments.jobs < 1) or not arguments.time_limit > 0:
        raise InputError("`--jobs` and `--time-limit` must be positive.")
    output = arguments.output or arguments.work / "graded"
    suffix = next(suffix for suffix, format in FORMATS.items() if format == (arguments.format or "html"))
    grading = Grading(arguments.work, output, model_of(problem, given), suffix, arguments.hint, arguments.templates)
    counts = Counter(row["status"] for row in grade(grading, jobs=arguments.jobs, time_limit=arguments.time_limit))
    print(f"{output / 'grades.csv'}: {', '.join(f'{count} {status}' for status, count in counts.most_common())}")
    return 1 if counts["wrong"] else 0 if counts.keys() == {"right"} else 3
