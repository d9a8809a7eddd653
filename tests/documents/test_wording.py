import re
from pathlib import Path

import pytest

import derive
from derive.documents.dialects import Text
from derive.documents.tex import Tex
from derive.documents.wording import Wording, WordingWarning
from derive.notation.conventions import Style
from derive.notation.parser import parse

SOURCE = Path(derive.__file__).parent
WORDING = Wording(Style())


def test_every_rule_that_the_engine_names_has_a_sentence():
    areas = "|".join(path.stem for path in (SOURCE.parent / "templates/reasons").glob("*.toml"))
    code = "\n".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    rules = {(area, key) for area, key in re.findall(rf'"({areas})\.(\w+)"', code) if key not in ("toml", "tex")}
    assert len(rules) > 50
    assert sorted(rule for rule in rules if rule[1] not in WORDING.sentences(f"reasons/{rule[0]}.toml")) == []


def test_formulas_are_typeset_and_words_stay_text():
    sentence = WORDING.phrase("constraints", events=[parse("theta > 0"), "$x$ & y", parse("a/b < 1")])
    assert Tex(Style()).put(sentence) == r"We assume that $\theta > 0$, \$x\$ \& y and $a/b < 1$."
    assert Text(Style()).put(sentence) == "We assume that θ > 0, $x$ & y and a/b < 1."


def test_a_missing_sentence_does_not_lose_the_answer():
    with pytest.warns(WordingWarning, match="no sentence `no_such_rule`"):
        assert WORDING.reason("core.no_such_rule", {}).spans == ("No such rule.",)
