"""TeX and a browser, for tests. Without the program a test is skipped, but never in CI."""

import os
import re
import shutil
import subprocess
from functools import cache

import pytest

import derive
from derive.documents.pdf import run_tex

slow = pytest.mark.skipif(os.environ.get("CI") != "true", reason="slow; set CI=true")


def program(*names):
    if (found := next(filter(None, map(shutil.which, names)), None)) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not installed")
    return found


def overfull(source, folder):
    """Compile the document, and list the boxes that run off the page."""
    return re.findall(r"Overfull \\[hv]box.*", run_tex(program("pdflatex"), source, folder))


def text_of(pdf):
    command = [program("pdftotext"), "-", "-"]
    return " ".join(subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode().split())


@cache
def example(name):
    return derive.solve(name)
