"""What a run shows in Temporal's own UI."""

import html
import re
from urllib.parse import urlencode, urljoin
from urllib.request import urlopen

import pytest

from redraft.core.job import Job
from redraft.core.steps import Step
from redraft.workflows import display


@pytest.mark.parametrize(
    "text",
    [
        "Say: *hi* _there_ __you__ ~~not~~ `code` <b>x</b> [a](b) ![c](d) C:\\new",
        "Mail a_b@example.com or mailto:a@example.com, see https://example.com, R&D &amp; $5 or $6",
        "# Heading",
        "1. First",
        "- Item",
        "> Quote",
    ],
)
def test_the_uis_own_renderer_shows_a_summary_as_typed(cli, text):
    address = urljoin(cli("ui").stdout.strip(), "/render?" + urlencode({"content": display.as_markdown(text)}))
    with urlopen(address) as page:
        shown = re.search(r"<main>\s*<p>([^<]*)</p>\s*</main>", page.read().decode())
    assert html.unescape(shown[1]) == text


def test_ordinary_names_get_no_backslashes_for_the_timeline_to_show():
    assert display.as_markdown(label := "input 1 · llama3:8b_q4 · run 1") == label


def test_steps_are_labelled_by_round_and_role():
    judged, checked = Job(task="t", musts=["a", "b"]), Job(task="t", checks={"max_words": 5})
    steps = {
        "round 0 · writer": Step(kind="write", job=judged),
        "round 2 · editor · patch · try 2": Step(kind="edit", job=judged, round=2, patch=True, failures=1),
        "round 0 · judge 2 · from must_2": Step(kind="evaluate", job=judged, seat=1, criteria=["must_2"]),
        "round 0 · checks": Step(kind="evaluate", job=checked),
    }
    assert [display.step_label(step) for step in steps.values()] == list(steps)
