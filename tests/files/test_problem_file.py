import pytest

from derive import InputError
from derive.files.problem_file import read_source
from derive.files.text import write_whole

CLEAN = 'title = "Café"\nmodel = "x ~ Poisson(λ)"\nask = ["mle(λ)"]\n[given]\nx = [1, 2]\n'


def read(tmp_path, content):
    path = tmp_path / "problem.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_source(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("title", "Title"),
        CLEAN.replace('["mle(λ)"]', '"mle(λ)"'),
        CLEAN.replace('ask = ["mle(λ)"]\n', "") + 'ask = ["mle(λ)"]\n',
        "format = 1\n" + CLEAN,
    ],
)
def test_variants_read_as_the_clean_file(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)


def test_latex_between_double_quotes_survives(tmp_path):
    assert read(tmp_path, 'statement = "Find $\\theta + \\beta$."').statement == "Find $\\theta + \\beta$."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("model", "modle"), "Did you mean `model`"),
        (CLEAN + "sum(x) = 3\n", "takes quotes"),
        (CLEAN.replace('"Café"', "“Café”"), "straight quotes"),
        ('statement = "$\\mu$"', "single quotes"),
        ("model = 3", "must be text"),
        ("format = 2", "later release"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "notes.tex").write_text("old")
    with pytest.raises(UnicodeError):
        write_whole(path, "half \ud800 written")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
