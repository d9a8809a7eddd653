"""Checking a table of a sheet file against the keys that it may have."""

from collections.abc import Collection, Mapping
from typing import Any

from derive.errors import InputError
from derive.notation.parser import suggestion

NUMBER = (int, float)
Kind = type | tuple[type, ...]
_NAMES = {str: "text", int: "a whole number", float: "a number", list: "a list", dict: "a table"}


def check_keys(table: Mapping[str, Any], kinds: Mapping[str, Kind], what: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            fix = suggestion(key, kinds) or f" Its keys are {', '.join(kinds)}."
            raise InputError(f"{what} has no key `{key}`.{fix}")
        if not isinstance(value, kind := kinds[key]) or isinstance(value, bool):
            allowed = (
                [each for each in kind if each is not int or float not in kind] if isinstance(kind, tuple) else [kind]
            )
            raise InputError(f"`{key}` must be {' or '.join(_NAMES[each] for each in allowed)}.")


def chosen(value: str | list[Any], choices: Collection[str], key: str) -> tuple[str, ...]:
    """One or more of the choices."""
    words = (value,) if isinstance(value, str) else tuple(map(str, value))
    for word in words:
        if word not in choices:
            raise InputError(
                f"`{key}` cannot be `{word}`.{suggestion(word, choices) or ' Choose from ' + ', '.join(choices) + '.'}"
            )
    return words
