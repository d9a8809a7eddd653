"""The `--given` option, which several subcommands share."""

import argparse
import re
from itertools import accumulate

from derive.errors import InputError

_COLUMN = re.compile(r"(?P<file>.+\.(csv|tsv|txt|dat|xls[xmb]?|ods))(:(?P<column>.+))?", re.IGNORECASE)


def add_given(parser: argparse.ArgumentParser) -> None:
    text = 'a number, an expression, an array or a column: n=10, "sum(x)=N", x=[4,7,2], x=scores.csv:score'
    parser.add_argument("-g", "--given", action="append", default=[], metavar="NAME=VALUE", help=text)


def read_given(options: list[str]) -> dict[str, object]:
    given: dict[str, object] = {}
    for option in options:
        depths = accumulate((character == "(") - (character == ")") for character in option)
        split = next((k for k, depth in enumerate(depths) if option[k] == "=" and not depth), None)
        if split is None:
            raise InputError(f"`--given {option}` has no value. Write it as NAME=VALUE.")
        name, value = option[:split].strip(), option[split + 1 :].strip()
        if name in given:
            raise InputError(f"`{name}` is given twice.")
        column = _COLUMN.fullmatch(value)
        given[name] = {key: part for key, part in column.groupdict().items() if part} if column else value
    return given
