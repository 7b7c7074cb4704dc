"""Measuring a judge on labelled drafts. A draft spells out its marks: "a 1 4" meets the must, with a grade of 4."""

import json
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.core.advice import advise
from redraft.core.calibration import Calibration, Judged
from redraft.core.result import CheckResult, Round
from redraft.testing import Reply
from tests.helpers import eventually, with_client

JOB = 'task = "Greet {{ who }}."\nmusts = ["is polite"]\nqualities = ["is warm"]\n'


def spelled_marks(request):
    _, met, grade = request.draft.split()
    return [met == "1", int(grade)]


@pytest.fixture
def job(tmp_path, endpoint):
    endpoint.judge = spelled_marks
    (path := tmp_path / "job.toml").write_text(JOB)
    return path


@pytest.fixture
def labelled(tmp_path):
    def write(*lines, header="draft,label"):
        (path := tmp_path / "rows.csv").write_text(f"who,{header}\n" + "".join(f"Bo,{line}\n" for line in lines))
        return path

    return write


def measure(rows, bar=8):
    """From scores alone: each row holds, for each of its drafts, whether it is good and its score in each repeat."""
    failed = [CheckResult(name="check", closeness=0)]

    def draft(is_good, scores):
        return Judged("", is_good, ["", ""], [Round(round=0, score=s, checks=[] if s else failed) for s in scores])

    judged = [[draft(*each) for each in row] for row in rows]
    return Calibration(id="", rows=len(rows), repeats=1, pairs=len(rows[0]) == 2, bar=bar).measured(judged)


def counts(*rates):
    return [(rate.count, rate.total) for rate in rates]


def test_labelled_drafts_give_each_figure_and_what_to_do(job, labelled, endpoint, cli):
    rows = labelled("a 1 5,PASS", "b 1 3,yes", "c 1 3,1.0", "d 1 4,Fail", "e 1 2,no", "f 1 1,FALSE")
    done = cli("calibrate", job, rows, "--repeats", 1)
    assert done.exit_code == 0
    for said in (
        "50% of drafts as labelled (3 of 6; 95% interval 19% to 81%)",
        "33% of bad drafts passed (1 of 3;",
        "67% of good drafts failed (2 of 3;",
        "line 5: labelled fail, scored 8",
        '"is polite" does not tell good drafts from bad',
        "Try bar = 6: 100% of the good drafts reach it and 33% of the bad",
    ):
        assert said in done.stdout
    assert '"is warm"' not in done.stdout
    assert [request.role for request in endpoint.requests] == ["judge"] * 6
    assert all("Greet Bo." in request.text for request in endpoint.requests)

    at_six = json.loads(cli("calibrate", job, rows, "--repeats", 1, "--bar", 6, "--json").stdout)
    assert (at_six["agreement"]["count"], at_six["usage"]["calls"], len(endpoint.requests)) == (5, 6, 6)
    assert redraft.show(at_six["disagreements"][0]["run"]).draft == "d 1 4"


@pytest.mark.parametrize(("header", "first", "second"), [("a,b,better", "A", "b"), ("output_1,output_2,label", 1, 2)])
def test_a_tied_pair_counts_as_half(job, labelled, header, first, second):
    lines = [f"a 1 5,b 1 2,{first}", f"c 0 5,d 1 5,{second}", f"e 1 4,f 1 4,{first}", f"g 1 5,h 1 1,{second}"]
    found = redraft.calibrate(job, labelled(*lines, header=header), repeats=1)
    assert counts(found.agreement, found.ties, found.untied_agreement) == [(2.5, 4), (1, 4), (2, 3)]
    assert [finding.place for finding in found.disagreements] == ["line 5"]
    assert found.false_passes is None


def test_repeats_show_a_wavering_judge_and_do_not_narrow_the_interval(job, labelled, endpoint):
    endpoint.judge = [5, 4, 5, 1]
    found = redraft.calibrate(job, labelled("steady,pass", "wavering,fail"), concurrency=1)
    assert counts(found.consistency, found.agreement) == [(1, 2), (1.5, 2)]
    assert redraft.show(found.disagreements[0].run).score == 10
    assert any("changes its mind" in line for line in found.advice)


def test_an_unjudged_draft_is_in_no_figure_and_alone_is_judged_again(job, labelled, endpoint, cli):
    endpoint.judge = lambda request: Reply(status=401) if request.draft[0] == "b" else spelled_marks(request)
    command = ("calibrate", job, labelled("a 1 5,pass", "b 0 1,fail"), "--repeats", 1, "--json")
    done = cli(*command)
    found = json.loads(done.stdout)
    assert (done.exit_code, found["agreement"]["total"], found["false_passes"]) == (1, 1, None)
    assert [finding["place"] for finding in found["unjudged"]] == ["line 3"]

    endpoint.judge, asked = spelled_marks, len(endpoint.requests)
    found = json.loads(cli(*command).stdout)
    assert (found["agreement"]["count"], found["unjudged"]) == (2, [])
    assert [request.draft for request in endpoint.requests[asked:]] == ["b 0 1"]


def test_only_a_changed_judge_or_fresh_pays_again(job, labelled, endpoint):
    def paid(*lines, **options):
        before = len(endpoint.requests)
        redraft.calibrate(job, labelled(*lines), repeats=1, **options)
        return len(endpoint.requests) - before

    assert paid("a 1 5,pass", "b 1 1,fail", limit=1) == 1
    assert paid("b 1 1,pass", "a 1 5,fail", "a 1 5,fail") == 1
    assert paid("a 1 5,pass", judge="another") == 1
    assert paid("a 1 5,pass", fresh=True) == 1
    assert paid("a 1 5,pass") == 0


def test_readings_stay_out_of_the_list_and_are_deleted_together(job, labelled):
    found = redraft.calibrate(job, labelled("a 1 5,fail", "b 1 1,pass"), repeats=1)
    readings = {finding.run for finding in found.disagreements}
    eventually(lambda: with_client(lambda c: c.count_workflows(f"WorkflowId STARTS_WITH '{found.id}/'")).count == 2)
    assert readings.isdisjoint(run.id for run in redraft.list_runs())
    assert eventually(lambda: [run.status for run in redraft.list_runs() if run.id == found.id] == ["finished"])
    assert redraft.delete(found.id) == [found.id]
    assert not with_client(lambda c: c.count_workflows(f"WorkflowId STARTS_WITH '{found.id}'")).count


def test_a_calibration_is_shown_and_resumed_by_its_id(job, labelled, endpoint, cli):
    endpoint.judge = lambda request: Reply(status=401) if request.draft[0] == "b" else spelled_marks(request)
    found = redraft.calibrate(job, labelled("a 1 5,pass", "b 0 1,fail"), repeats=1)
    assert redraft.show(found.id) == found and "1 of 2 judged" in cli("show", found.id).stdout
    assert "has no page" in cli("report", found.id, "--out", "c.html").stderr
    endpoint.judge = spelled_marks
    assert "2 of 2 judged" in cli("resume", found.id).stdout and len(endpoint.requests) == 3


def test_an_interrupted_fresh_calibration_carries_on(job, labelled, endpoint, spawn):
    command = ("calibrate", job, labelled("one,pass", "two,pass", "three,fail"), "--repeats", 1, "--concurrency", 1)
    endpoint.judge = [5, 5, 5, 5, 5, Reply(5, delay=60), 5]
    assert spawn(*command).wait(60) == 0
    interrupted = spawn(*command, "--fresh")
    endpoint.wait_for(6)
    interrupted.send_signal(signal.SIGINT)
    assert (interrupted.wait(30), spawn(*command, "--fresh").wait(60), len(endpoint.requests)) == (130, 0, 7)


def test_a_variable_with_a_default_needs_no_column(tmp_path, endpoint):
    (tmp_path / "job.toml").write_text(JOB + '[variables]\nwho = "Ada"')
    redraft.calibrate(tmp_path / "job.toml", [{"draft": "Hello.", "label": "pass"}], repeats=1)
    assert "Greet Ada." in endpoint.requests[0].text


def test_a_killed_calibration_repeats_only_the_call_in_flight(job, labelled, endpoint, spawn):
    endpoint.judge = [5, Reply(5, delay=60), 5, 1]
    command = ("calibrate", job, labelled("one,pass", "two,pass", "three,fail"), "--repeats", 1, "--concurrency", 1)
    killed = spawn(*command)
    endpoint.wait_for(2)
    killed.kill()
    assert "(3 of 3;" in spawn(*command).communicate(timeout=90)[0]
    assert [request.draft for request in endpoint.requests] == ["one", "two", "two", "three"]


def test_checks_count_and_neither_they_nor_the_judge_see_the_label(endpoint):
    seen = []

    def is_short(draft, variables):
        seen.append(variables)
        return len(draft) < 10

    rows = [{"draft": "{{ x }} y", "label": True, "x": 1}, {"draft": "far too long", "label": False, "x": 2}]
    found = redraft.calibrate({"musts": "is polite"}, rows, checks=is_short, repeats=1, concurrency=1)
    assert (found.agreement.share, seen) == (1, [{"x": "1"}, {"x": "2"}])
    assert [request.draft for request in endpoint.requests] == ["{{ x }} y"]


def test_typed_drafts_and_a_function_judge_need_a_bar_or_pairs():
    job = {"output": {"type": "number"}, "functions": {"judge": lambda n: -n}}
    assert redraft.calibrate(job, [{"a": 1, "b": 2, "better": "a"}], repeats=1).agreement.share == 1
    with pytest.raises(redraft.InputError, match="has no bar"):
        redraft.calibrate(job, [{"draft": 1, "label": "pass"}])
    with pytest.raises(redraft.InputError, match="row 1: this job's drafts must be JSON"):
        redraft.calibrate(job, [{"draft": "one", "label": "pass"}])


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("who,draft,label\nBo,a,pass\nBo,b,maybe\n", [], "line 3: 'label' is 'maybe', and should be pass or fail"),
        ("who,draft,label\nBo, ,pass\n", [], "line 2: 'draft' is blank"),
        ("who,a,b,better\nBo,x,y,tie\n", [], "should be a or b"),
        ("who,text,label\nBo,a,pass\n", [], "draft + label"),
        ("draft,label\na,pass\n", [], "'who'"),
        ("who,draft,label\nBo,a,pass\n", ["--repeats", 0], "repeats must be"),
    ],
)
def test_bad_input_is_refused_before_any_call(job, endpoint, cli, tmp_path, text, flags, cause):
    (tmp_path / "rows.csv").write_text(text)
    done = cli("calibrate", job, "rows.csv", *flags)
    assert (done.exit_code, endpoint.requests) == (2, [])
    assert cause in done.stderr


def test_a_judge_that_passes_everything_is_not_praised_for_mostly_good_labels():
    found = measure([[(True, [10])]] * 95 + [[(False, [10])]] * 5)
    assert (found.agreement.share, found.best_bar) == (0.95, None)
    assert "no better than chance" in next(advise(found))


SCORES = st.lists(st.none() | st.integers(1, 10), min_size=2, max_size=2)


@given(st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=12))
def test_swapping_every_label_mirrors_the_agreement(pairs):
    straight = measure([[(True, a), (False, b)] for a, b in pairs]).agreement
    swapped = measure([[(True, b), (False, a)] for a, b in pairs]).agreement
    assert straight.share + swapped.share == pytest.approx(1)
    assert 0 <= straight.low <= straight.share <= straight.high <= 1


@given(st.lists(SCORES, min_size=1, max_size=8), st.lists(SCORES, min_size=1, max_size=8))
def test_no_reachable_bar_makes_fewer_errors_than_the_one_suggested(good, bad):
    rows = [[(True, scores)] for scores in good] + [[(False, scores)] for scores in bad]
    tried = [measure(rows, bar) for bar in range(1, 11)]
    gains = [1 - t.missed_passes.share - t.false_passes.share for t in tried if t.missed_passes.share <= 0.5]
    best = measure(rows).best_bar
    assert (best.good - best.bad if best else 0) == pytest.approx(max([0, *gains]))
