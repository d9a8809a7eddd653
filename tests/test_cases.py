"""Every problem under `cases/problems` gets its known answer, with verified steps."""

import pytest
from support.cases import CASES, derivations, faults, load


@pytest.mark.parametrize("path", sorted(CASES.glob("problems/*/*.toml")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_case(path):
    case = load(path)
    assert faults(case, derivations(case)) == []
