"""list the built-in examples, or print one as a problem file

examples:
  derive examples
  derive examples thumbtack-mle > my-problem.toml
"""

import argparse

from derive.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the example to print")


def run(arguments: argparse.Namespace) -> int:
    from derive.files.problem_file import examples, read_source
    from derive.notation.parser import suggestion

    paths = examples()
    if arguments.name is None:
        width = max(map(len, paths))
        print("\n".join(f"{name:{width}}  {read_source(path).title}" for name, path in paths.items()))
    elif arguments.name in paths:
        print(paths[arguments.name].read_text(encoding="utf-8"), end="")
    else:
        raise InputError(f"There is no example `{arguments.name}`.{suggestion(arguments.name, paths)}")
    return 0
