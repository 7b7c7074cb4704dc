"""Two batches compared: through the commands, and on made-up results for the figures."""

import json
import random
import re
import runpy
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft import BatchResult, InputError, Job, Result, Round
from redraft.core.batch.result import BatchRow
from redraft.core.compare.answering import compare_batches
from redraft.core.intervals import difference_interval, unbounded_difference_interval
from redraft.core.result import CheckResult, Verdict
from redraft.core.usage import Usage
from redraft.reports.compare import compare_page
from tests.batches import JOB, batch_id, product, products
from tests.helpers import ROOT

FIELDS = {"task": "Sell {{ product }}.", "qualities": ["vivid"], "checks": {"max_words": 9}, "models": {"judge": "j"}}


def row(cells, score, exit=None, *, tokens=100, usd=0.01):
    """Without a score, its draft fails the check."""
    checks = [CheckResult(name="max_words", closeness=score is not None, reason="too long")]
    verdicts = [] if score is None else [Verdict(criterion="vivid", grade=score / 2)]
    result = Result(id=f"{cells}-{score}-{tokens}", draft="A draft.", score=score, best_round=0)
    result.exit = exit or ("cleared_bar" if (score or 0) >= 8 else "max_rounds")
    result.rounds = [Round(round=0, score=score, kept=True, checks=checks, verdicts=verdicts)]
    result.usage = Usage(calls=1, input_tokens=tokens, usd=usd)
    return BatchRow(line=2, values=cells if isinstance(cells, dict) else {"product": cells}, result=result)


def batch(rows, **changes):
    fields = FIELDS | changes
    job = Job.load(fields)
    about = {"id": "made-up", "title": "Sell.", "started": datetime.now(UTC), "criteria": []}
    return BatchResult(**about, job=fields, bar=job.pass_mark, scale=job.scale, columns=list(rows[0].values), rows=rows)


def scoring(*scores, **changes):
    return batch([row(str(number), score) for number, score in enumerate(scores)], **changes)


def figures(result):
    return [result.pass_rate, result.score, result.cost, result.tokens, *(each.change for each in result.criteria)]


def run_batch(cli, name, *flags):
    return batch_id(cli("batch", f"{name}.toml", "rows.csv", "--out", f"{name}.csv", *flags).stderr)


@pytest.fixture
def two_batches(cli, endpoint, batch_job):
    """Their IDs. The first wording passes only the mug, and the second all but the mug."""
    products("mug", *range(11))
    Path("warm.toml").write_text(JOB.replace("Sell", "Be warm. Sell"))
    endpoint.judge = lambda request: ("Be warm" in request.text) != (product(request) == "mug")
    return [run_batch(cli, name, "--max-rounds", 0) for name in ("job", "warm")]


def test_a_change_that_helps_in_the_terminal_as_json_and_as_a_page(cli, endpoint, two_batches):
    calls = len(endpoint.requests)
    done = cli("compare", *two_batches, "--out", "page.html")
    assert done.exit_code == 0
    assert "Changed: task\n" in done.stdout
    assert re.search(r"Pass rate +12 +8% +92% +\+83 points +\+\d+ to \+100 +higher", done.stdout)
    assert re.search(r"must: names \{\{ product \}\} +12 +8% +92%", done.stdout)
    assert re.search(r"2 +mug +passes, score 10 +score 7 +names mug", done.stdout)
    assert "\nBetter. The pass rate rose" in done.stdout
    assert "The pass rate rose" in Path("page.html").read_text("utf-8")

    result = redraft.CompareResult.model_validate_json(cli("compare", *two_batches, "--json").stdout)
    assert result == redraft.compare(*two_batches)
    assert (result.cost, result.notes) == (
        None,
        ["A price is unknown (set REDRAFT_PRICES), so tokens stand in for cost."],
    )
    assert redraft.show(result.worse_rows[0].after.run).draft == "Buy mug."
    assert len(endpoint.requests) == calls


def test_what_cannot_be_compared_or_replaced_is_refused(cli, endpoint, batch_job):
    job = {"task": "Sell <{{ product }}>.", "musts": "is short"}
    old, new = (redraft.batch(job, [{"product": "mug"}], fresh=True).id for _ in range(2))
    run = redraft.refine(task="Sell <a mug>.", musts="is short").id
    Path("labels.csv").write_text("product,draft,label\nmug,Buy a mug.,good\n")
    calibration = redraft.calibrate("job.toml", "labels.csv", repeats=1).id
    Path("mine.html").write_text("Mine.")
    refusals = {
        (old, old): "updates the same batch",
        (old, run): "is a run, and this takes only a batch",
        (calibration, new): "is a calibration, and this takes only a batch",
        (old, "nothing"): "'nothing'",
        (old, new, "--out", "job.toml"): "must end in .html",
        (old, new, "--out", "mine.html"): "--force",
    }
    for arguments, reason in refusals.items():
        done = cli("compare", *arguments)
        assert (done.exit_code, done.stdout) == (2, "")
        assert reason in done.stderr
    assert Path("mine.html").read_text() == "Mine."
    assert cli("compare", old, new, "--out", "mine.html", "--force").exit_code == 0
    assert cli("compare", new, old, "--out", "mine.html").exit_code == 0


def test_copied_runs_and_criteria_that_a_var_changed_are_pointed_out(cli, endpoint, batch_job):
    products("mug", "pen")
    for name in "abc":
        Path(f"{name}.toml").write_text(JOB.replace("names", "{{ verb }}"))
    verbs = {"a": "names", "b": "names", "c": "praises"}
    a, b, c = (run_batch(cli, name, "--var", f"verb={verb}") for name, verb in verbs.items())
    assert "copied the other's runs, and with them their drafts and spend: 2 rows" in cli("compare", a, b).stdout
    assert "different standards (criteria as filled in)" in cli("compare", a, c).stdout


def test_the_example_compares_two_wordings(cli, endpoint, capsys):
    def write(request):
        day = re.search(r"on (\w+day)", request.text)[1]
        return f"It happens on {day}." if "plain sentence" in request.text else "Hello [Name]!"

    endpoint.writer, endpoint.editor = write, lambda request: request.draft
    runpy.run_path(str(ROOT / "examples" / "compare" / "wordings.py"))
    assert capsys.readouterr().out.startswith("The pass rate rose, by more than noise.")
    assert "check: max_words" in Path("wordings.html").read_text("utf-8")


def test_rows_are_paired_by_the_cells_that_both_have():
    before = batch([row({"product": name}, score) for name, score in [("1", 10), ("2", 4), ("gone", 10)]])
    after = batch([row({"note": "x", "product": name}, score) for name, score in [("new", 2), (2, 4), (1, 6)]])
    result = compare_batches(before, after)
    assert (result.rows, result.paired_by, result.score.before, result.score.after) == (2, ["product"], 7, 5)
    assert [worse.values for worse in result.worse_rows] == [{"product": "1"}]
    assert result.notes == ["Left out, as only one batch has them: 1 row of made-up and 1 row of made-up."]


def test_copies_of_a_row_are_one_observation():
    result = compare_batches(batch([row("mug", 4)] * 30), batch([row("mug", 10)] * 15 + [row("mug", 6)] * 5))
    assert (result.rows, result.pass_rate.after, result.answer) == (1, 0.75, "within_noise")


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (row("pen", 8), "no row in common.* no value of 'product' is in both"),
        (row({"item": "mug"}, 8), "no column in common"),
        (row("mug", 8, "error"), "no row has finished"),
    ],
)
def test_batches_with_nothing_in_common_are_refused(other, reason):
    with pytest.raises(InputError, match=reason):
        compare_batches(batch([row("mug", 8)]), batch([other]))


def test_only_what_the_job_did_counts():
    exits = ["accepted", "stopped", "budget", "budget", None]
    after = batch([row(str(number), 4, exit) for number, exit in enumerate(exits)], limits={"tokens": 200})
    after.rows[3].result.usage.input_tokens = 200  # Its own limit ended it, and the batch's ended the one before.
    after.rows[4].result.exit = None
    result = compare_batches(scoring(4, 4, 4, 4, 4), after)
    assert (result.rows, result.after.unfinished, result.after.accepted, result.pass_rate.after) == (2, 3, 1, 0)


def test_errors_cannot_make_a_change_look_good():
    before = scoring(*[4] * 10, *[10] * 10)
    after = batch([row(str(number), 10, "error" if number >= 10 else None) for number in range(20)])
    result = compare_batches(before, after)
    assert (result.pass_rate.direction, result.answer) == (1, "unclear")
    assert "With errors counted as failures, the pass rate is 50% before and 50% after." in result.notes


def test_a_score_over_the_survivors_is_not_a_gain():
    result = compare_batches(scoring(*[2] * 40), scoring(*[7] * 20, *[None] * 20))
    assert (result.score.rows, result.score.direction, result.after.unscored) == (20, 1, 20)
    assert (result.answer, len(result.worse_rows)) == ("mixed", 20)


@pytest.mark.parametrize(
    ("before", "after", "answer"),
    [
        ([4, 4], [10, 10], "within_noise"),
        ([10] * 20, [4] * 20, "worse"),
        ([2] * 20, [7] * 20, "better"),
        ([8] * 30 + [2] * 70, [7] * 100, "mixed"),
    ],
)
def test_the_answer(before, after, answer):
    assert compare_batches(scoring(*before), scoring(*after)).answer == answer


def test_one_unknown_price_leaves_only_tokens():
    before = batch([row(str(number), 8) for number in range(10)])
    after = batch([row(str(number), 8, tokens=150, usd=0.02) for number in range(10)])
    assert compare_batches(before, after).text.endswith("The cost rose by 100%.")
    after.rows[0].result.usage.usd = None
    assert compare_batches(before, after).text.endswith("The use of tokens rose by 50%.")


def test_a_ratchet_has_scores_on_any_scale_and_no_pass_rate():
    ratchet = {"qualities": [], "functions": {"judge": "judge.py:gain"}}
    result = compare_batches(scoring(*[-900] * 10, **ratchet), scoring(*[-400] * 10, **ratchet))
    assert (result.pass_rate, result.answer) == (None, "better")
    assert result.score.interval.low < 500 < result.score.interval.high


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"musts": "is true"}, "musts"),
        ({"qualities": [{"text": "vivid", "weight": 2}]}, "qualities"),
        ({"checks": {"max_words": 20}}, "checks.max_words"),
        ({"output": {"type": "object"}}, "output"),
        ({"bar": 6}, "bar"),
        ({"scale": 20, "bar": 8}, "scale"),
        ({"models": {"judge": "other"}}, "models.judge"),
        ({"models": {"judge": "j", "votes": 3}}, "models.votes"),
        ({"functions": {"judge": "judge.py:grade"}}, "functions.judge"),
        ({"instructions": {"judge": "Be kind."}}, "instructions.judge"),
        ({"params": {"judge": {"temperature": 1}}}, "params.judge"),
        ({"stored_context": "0123abcd"}, "context"),
    ],
)
def test_a_different_standard_is_named_and_withholds_the_answer(changes, name):
    result = compare_batches(scoring(*[4] * 20), scoring(*[10] * 20, **changes))
    assert name in [setting.name for setting in result.different_standards]
    assert result.answer == "unclear"
    assert name in result.text


def test_a_variable_is_part_of_the_standard_only_if_the_standard_uses_it():
    old, new = ({"checks": {"max_words": "{{ most }}"}, "variables": {"most": x, "tone": x}} for x in "89")
    result = compare_batches(scoring(8, **old), scoring(8, **new))
    assert [setting.name for setting in result.different_standards] == ["variables.most"]
    assert [setting.name for setting in result.changed] == ["variables.tone"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"task": "Sell.", "max_rounds": 9, "instructions": {"writer": "Be bold."}}),
        ({}, {"bar": 8, "qualities": {"text": "vivid", "weight": 1}, "models": {"judge": ["j"], "writer": "w"}}),
        ({"musts": ["a", "b"]}, {"musts": ["b", "a"]}),
        ({"qualities": []}, {"qualities": [], "models": {"judge": "never called"}}),
    ],
)
def test_the_same_standard_is_recognised_however_it_is_written(old, new):
    assert compare_batches(scoring(8, **old), scoring(8, **new)).different_standards == []


def test_text_stays_text_in_the_page():
    text = "</script><img src=x>"
    before = batch([row({text: text}, 10)], qualities=text)
    page = compare_page(compare_batches(before, batch([row({text: text}, 4)], qualities=text, task=text, musts=text)))
    assert "<img" not in page
    assert [text, text] in json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["rows"][0][1]


def made_up_row(name, score, exit, tokens):
    return row(name, score, exit, tokens=tokens, usd=tokens / 1e6)


SCORES, EXITS = st.sampled_from([None, 2, 6, 8, 10]), st.sampled_from([None, None, None, "error", "accepted"])
ROWS = st.lists(
    st.builds(made_up_row, st.sampled_from("abcdefghijkl"), SCORES, EXITS, st.integers(1, 999)), max_size=30
)
BATCHES = ROWS.map(lambda rows: batch([row("shared", 8), *rows]))


@given(BATCHES, BATCHES)
def test_swapping_the_sides_negates_every_change(one, other):
    forth, back = compare_batches(one, other), compare_batches(other, one)
    for there, here in zip(figures(forth), figures(back), strict=True):
        assert (there.difference, *there.interval) == (-here.difference, -here.interval.high, -here.interval.low)
        assert there.interval.low <= there.difference + 1e-9 <= there.interval.high + 2e-9
    assert (forth.better_rows, len(forth.worse_rows)) == (len(back.worse_rows), back.better_rows)
    assert back.answer == {"better": "worse", "worse": "better"}.get(forth.answer, forth.answer)


@given(BATCHES)
def test_a_batch_against_itself_is_within_noise(same):
    result = compare_batches(same, same)
    assert (result.answer, result.better_rows, result.worse_rows) == ("within_noise", 0, [])
    assert all(change.within_noise and change.difference == 0 for change in figures(result))


@given(BATCHES, BATCHES, st.data())
def test_the_order_of_the_rows_does_not_matter(before, after, data):
    shuffled = after.model_copy(update={"rows": data.draw(st.permutations(after.rows))})
    assert compare_batches(before, shuffled) == compare_batches(before, after)


def passes(rng):
    ease = rng.random()
    return rng.random() < 0.2 + 0.8 * ease, rng.random() < 0.8 * ease


def costs(rng):
    """Skewed, as costs are: rows differ in size, and some take several rounds."""
    size = rng.uniform(50, 150)
    return size * rng.choice([1, 1, 1, 2, 2, 5]), size * rng.choice([1, 1, 1, 1, 2, 3])


@pytest.mark.parametrize("rows", [6, 30, 100])
@pytest.mark.parametrize(
    ("draw", "interval_of", "truth"), [(passes, difference_interval, 0.2), (costs, unbounded_difference_interval, 50)]
)
def test_an_interval_holds_the_true_change_about_95_times_in_100(draw, interval_of, truth, rows):
    rng = random.Random(0)
    intervals = [interval_of(*zip(*(draw(rng) for _ in range(rows)), strict=True)) for _ in range(1000)]
    held = sum(low <= truth <= high for low, high in intervals)
    assert held >= 930
    assert held <= 985 or rows < 30  # With few rows, it errs on the wide side.
