import runpy
import shutil
from pathlib import Path

import pytest
from support.typesetting import overfull, slow

OUTPUT = Path(__file__).parents[1] / "output"
TEXT = (".tex", ".md", ".csv", ".xml")  # The rest hold images, which change with the version of matplotlib or TeX.


def texts(folder):
    files = (path for path in folder.glob("*/**/*") if path.suffix in TEXT)
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


@slow
def test_the_output_folder_is_up_to_date(tmp_path):
    assert runpy.run_path(str(OUTPUT / "rebuild.py"))["rebuild"](tmp_path, compiled=False) == []
    kept, fresh = texts(OUTPUT), texts(tmp_path)
    stale = sorted(name for name in kept.keys() | fresh.keys() if kept.get(name) != fresh.get(name))
    assert not stale, "Run `python output/rebuild.py`."


def test_the_output_folder_is_small():
    assert sum(path.stat().st_size for path in OUTPUT.rglob("*") if path.is_file()) < 5 * 10**6


@slow
@pytest.mark.parametrize("name", ["course/notes", "course/slides", "homework/solutions", "homework/marking"])
def test_nothing_runs_off_a_page(name, tmp_path):
    source = OUTPUT / f"{name}.tex"
    folder = shutil.copytree(source.parent, tmp_path / "copy")
    assert overfull(source.read_text(encoding="utf-8"), folder) == []
