"""A job's own code: which modules it sees, and when it counts as changed."""

import pytest

import redraft
from redraft.inputs.recipe import Recipe

JOB = 'start = "A draft."\nmax_rounds = 0\nchecks.python = "checks.py:fine"'


def make_job(folder, check, **files):
    for name, text in {"job.toml": JOB, "checks.py": check, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "job.toml"


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("import helper\ndef fine(draft): return helper.ANSWER", ["helper.py"]),
        ("def fine(draft):\n    from helper import ANSWER\n    return ANSWER", ["helper.py"]),
        ("import rules.deep\ndef fine(draft): return rules.deep.ANSWER", ["rules/deep.py", "rules/__init__.py"]),
        ("from rules import deep\ndef fine(draft): return deep.ANSWER", ["rules/deep.py"]),
        ("from middle import ANSWER\ndef fine(draft): return ANSWER", ["helper.py"]),
    ],
)
def test_each_job_sees_its_own_helpers_and_their_text_counts(tmp_path, check, files):
    def load(folder, answer):
        helpers = dict.fromkeys(files, f"ANSWER = {answer}") | {"middle.py": "from helper import ANSWER"}
        recipe = Recipe.of(make_job(tmp_path / folder, check, **helpers))
        return recipe.code.objects["checks.py:fine"]("draft"), recipe.code_digest

    first, other, edited = load("first", 1), load("second", 0), load("first", 0)
    assert (first[0], other[0], edited[0]) == (1, 0, 0)
    assert first[1] != other[1] == edited[1]


def test_a_job_does_not_borrow_a_helper_from_another(tmp_path):
    assert redraft.refine(
        make_job(tmp_path / "a", "from only_in_a import fine", **{"only_in_a.py": "fine = bool"})
    ).passed
    with pytest.raises(redraft.InputError, match="No module named 'only_in_a'"):
        redraft.refine(make_job(tmp_path / "b", "from only_in_a import fine"))


def test_a_neighbour_does_not_hide_an_installed_module(tmp_path):
    check = "import json, pydantic\ndef fine(draft): return bool(json.dumps and pydantic.BaseModel)"
    assert redraft.refine(make_job(tmp_path, check, **{"json.py": "", "pydantic.py": ""})).passed


def test_an_id_goes_on_once_a_crash_is_fixed_and_refuses_a_later_change_by_name(tmp_path, endpoint):
    def refine(answer, **fields):
        job = make_job(tmp_path, "from helper import fine", **{"helper.py": f"def fine(draft): return {answer}"})
        job.write_text('task = "t"\nchecks.python = "checks.py:fine"')
        return redraft.refine(job, id="fixed-later", **fields)

    assert [refine(answer).exit for answer in ("1 / 0", "1", "1")] == ["error", "cleared_bar", "cleared_bar"]
    assert len(endpoint.requests) == 1
    with pytest.raises(redraft.InputError, match=r"the code of 'checks\.py:fine' has changed"):
        refine("0")
    with pytest.raises(redraft.InputError, match=r"another job \(changed: musts\)"):
        refine("1", musts="is short")


def test_an_id_refuses_another_function_of_the_same_name():
    first = redraft.refine(start=1, max_rounds=0, checks=lambda n: n > 0, id="lambdas")
    assert redraft.refine(start=1, max_rounds=0, id="lambdas", checks=lambda n: n > 0) == first
    with pytest.raises(redraft.InputError, match="'<lambda>' has changed"):
        redraft.refine(start=1, max_rounds=0, checks=lambda n: n > 5, id="lambdas")
