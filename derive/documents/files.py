"""Writing files so that a failure leaves the old ones whole."""

import os
from collections.abc import Mapping
from pathlib import Path

from derive.errors import InputError


def replace_files(contents: Mapping[Path, str | bytes]) -> None:
    for path, content in contents.items():
        data = content.encode() if isinstance(content, str) else content
        target = path.resolve()  # Through a link, to the file that it names.
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(data)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write `{path}`: {error.strerror}.") from None
