"""Reading a file as text, and writing one safely."""

import os
import tempfile
from pathlib import Path

from derive.errors import InputError


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"There is no file `{path}`." if not path.exists() else f"`{path}` is not a plain file.")
        if limit is not None and path.stat().st_size > limit:
            raise InputError(f"`{path}` is larger than the limit of {limit // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"`{path}` cannot be read: {error.strerror}.") from None


def read_text(path: Path, limit: int | None = None) -> str:
    """The text, with plain line ends and no byte-order mark."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(read_bytes(path, limit), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"`{path}` is not text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: Path, content: str | bytes) -> None:
    """An existing file is replaced only by a complete new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".derive-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            os.replace(draft, path)
    except OSError as error:
        raise InputError(f"`{path}` cannot be written: {error.strerror}.") from None
