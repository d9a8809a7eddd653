"""What `derive` writes passes its own check, and a line that is then corrupted is the one named."""

import os
import random
import tomllib
from pathlib import Path

import pytest

import derive
from derive.checking import check
from derive.checking.check import model_of
from derive.notation.latex import latex

PROBLEMS = sorted((Path(__file__).parents[1] / "cases" / "problems").rglob("*.toml"))
SAMPLE = ("gamma-poisson", "thumbtack-mle", "rare-disease-test")
CHOSEN = [path for path in PROBLEMS if path.stem in SAMPLE or os.environ.get("DERIVE_ALL_CASES")]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_a_solution_passes_until_a_line_is_corrupted(path: Path, tmp_path: Path) -> None:
    case, chance = tomllib.loads(path.read_text(encoding="utf-8")), random.Random(path.stem)
    text, given = case["model"], case.get("given", {})
    solution = derive.solve(text, case["expect"], given)
    for work in (tmp_path / "solution.md", tmp_path / "solution.tex"):
        work.write_text(str(solution.render(work.suffix[1:])), encoding="utf-8")
        report = check(work, text, given=given)
        assert report.exit_status == 0, report.render()

    model = model_of(text, given)
    assert model is not None
    lines = list(report.source.lines)
    line = chance.choice(
        [step.line for step in report.steps if step.verdict == "right" and "&=" in lines[step.line - 1]]
    )
    lines[line - 1] = lines[line - 1].replace("&=", f"&= 1 + {latex(model.unknowns[0])} +", 1)
    work.write_text("\n".join(lines), encoding="utf-8")
    assert check(work, text, given=given).first_wrong_line == line
