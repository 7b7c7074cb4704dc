"""The pages in Chromium."""

import os
import shutil

import pytest

import redraft
from benchmarks.report import chromium, synthetic_batch
from redraft.reports.batch import batch_page

pytestmark = pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium")

MARKUP = '"></title></script><script>window.ran = 1</script><img src=x.png onerror="window.ran = 1"><!--<script>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a file at a phone's width. Afterwards, it must fit, and nothing else may have loaded, run or failed."""
    page, requests, complaints, opened = browser.new_page(viewport={"width": 390, "height": 800}), [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def open_file(path):
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_file
    assert (requests, complaints) == (opened, [])
    assert page.evaluate("[window.ran, document.images.length, document.documentElement.scrollWidth]") == [None, 0, 390]
    page.close()


def column(page, number):
    return page.locator(f".row td:nth-child({number + 2})").all_text_contents()


def marked_up_verdict(request):
    verdict = request.verdict("Better" in request.draft, feedback=MARKUP)
    return verdict | {key: verdict[key] | {"evidence": MARKUP} for key in request.criteria}


def test_a_runs_text_stays_text_in_light_and_dark(endpoint, visit, tmp_path):
    endpoint.writer, endpoint.editor, endpoint.judge = [f"Fine {MARKUP}"], [f"Better {MARKUP}"], marked_up_verdict
    page = visit(redraft.report(redraft.refine(task=MARKUP, musts=[MARKUP]).id, tmp_path / "run.html"))
    assert page.locator(".draft").first.text_content() == f"Better {MARKUP}"
    assert page.locator("del, ins").all_text_contents() == ["Fine", "Better"]
    assert page.locator(".verdicts p").all_text_contents() == [MARKUP, MARKUP]
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(246, 245, 241)", "rgb(20, 21, 23)"]


def test_the_policy_would_stop_markup_that_got_in(browser, tmp_path):
    path = tmp_path / "tampered.html"
    path.write_text(batch_page(synthetic_batch(1)).replace("<main>", MARKUP.removesuffix("<!--<script>")), "utf-8")
    with browser.new_page() as page:
        failures = []
        page.on("requestfailed", lambda request: failures.append(request.failure))
        page.goto(path.as_uri())
        assert page.evaluate("[window.ran, document.images.length]") == [None, 1]
        assert failures == ["csp"]


def test_rows_sort_filter_and_turn_pages(visit, tmp_path):
    batch = synthetic_batch(300)
    batch.rows[0].result.score = None
    (path := tmp_path / "batch.html").write_text(batch_page(batch), "utf-8")
    page, scores = visit(path), sorted(row.result.score for row in batch.rows[1:])
    assert column(page, 1) == [f"{n:05}" for n in range(25)]
    page.get_by_label("Next page").click()
    assert (column(page, 1)[0], page.text_content("#place")) == ("00025", "26 to 50 of 300")
    for expected in (scores, scores[::-1]):
        page.get_by_role("button", name="Score").click()
        assert [float(text) for text in column(page, 4)] == expected[:25]
    page.fill("#filter", "00299")
    assert column(page, 0) == ["301"]


def test_a_real_batchs_rows_open(endpoint, cli, visit, tmp_path):
    endpoint.writer = lambda request: f"Better {MARKUP}"
    (tmp_path / "job.toml").write_text('task = "Describe {{ name }}."\nmusts = ["is short"]')
    (tmp_path / "rows.csv").write_text("name,<i>code</i>\nlamp,007\ndesk,008\n")
    batch = redraft.batch("job.toml", "rows.csv")
    page = visit(redraft.report(batch.id, tmp_path / "batch.html"))
    page.locator(".row").first.click()
    facts = dict(zip(*(page.locator(f".details {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))
    assert (facts["Best draft"], facts["<i>code</i>"]) == (f"Better {MARKUP}", "007")
    page.get_by_label("Details").first.press("Enter")
    assert page.locator(".details").count() == 0


def test_a_real_race_has_a_point_and_an_interval_for_each_model(endpoint, visit, tmp_path):
    endpoint.writer = lambda request: f"{request.model} says {MARKUP}"
    race = redraft.race(
        task="Greet.", models=["small", "large"], reference="large", runs=2, scorer=lambda a, b: float(a == b)
    )
    page = visit(redraft.report(race.id, tmp_path / "race.html"))
    small, large = (dot.bounding_box()["y"] for dot in page.locator(".chart").last.locator("circle").all())
    assert large < small
    assert page.locator(".chart").last.locator(".entrant line").count() == 2
    assert column(page, 0) == ["small", "small", "large", "large"]
    page.locator(".row").first.click()
    assert f"small says {MARKUP}" in page.locator(".details dd").all_text_contents()
