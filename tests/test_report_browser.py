"""The pages in Chromium."""

import os
import random
import shutil

import pytest
from playwright.sync_api import expect

import redraft
from benchmarks.report import JOB, chromium, synthetic_batch, synthetic_run
from redraft.reports.batch import batch_page
from redraft.reports.run import run_page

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
    assert (set(requests), complaints) == (set(opened), [])
    assert page.evaluate("[window.ran, document.images.length, document.documentElement.scrollWidth]") == [None, 0, 390]
    page.close()


@pytest.fixture
def show(visit, tmp_path):
    def write_and_visit(html):
        (path := tmp_path / "page.html").write_text(html, "utf-8")
        return visit(path)

    return write_and_visit


def out_of_view(page, selector):
    """How many of these are hidden, or need a scroll sideways or within a box."""
    return page.locator(selector).evaluate_all(
        """(elements) => elements.filter((element) => {
          const { width, right } = element.getBoundingClientRect();
          const box = element.closest(".draft, .wide") ?? element;
          return !width || right > innerWidth || box.scrollHeight > box.clientHeight + 1;
        }).length"""
    )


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


def test_a_criterion_finds_the_rows_that_fail_it_by_click_and_by_typing(show):
    batch = synthetic_batch(100)
    lines = [str(row.line) for row in batch.rows if not row.result.best.verdicts[0].met]
    page = show(batch_page(batch))
    page.get_by_role("link", name="names the material").click()
    expect(page.locator(".row td:nth-child(2)")).to_have_text(lines)
    page.go_back()
    expect(page.locator("#place")).to_have_text("1 to 25 of 100")
    assert page.input_value("#filter") == ""
    page.fill("#filter", "Names the material")
    assert column(page, 0) == lines


def test_the_filter_ignores_accents_and_the_view_outlives_a_reload(show):
    batch = synthetic_batch(60)
    for row in batch.rows[:30]:
        row.values["product"] = "Crème brûlée"
    page = show(batch_page(batch))
    page.fill("#filter", "creme")
    page.get_by_role("button", name="Line").dblclick()
    page.get_by_label("Next page").click()
    page.reload()
    assert (page.input_value("#filter"), column(page, 0)) == ("creme", ["6", "5", "4", "3", "2"])
    page.go_back()
    expect(page.locator("#place")).to_have_text("1 to 25 of 30")


def test_an_opened_row_has_its_rounds_and_when_served_a_link(show):
    batch = synthetic_batch(2)
    batch.rows[1].result.id = "batch/1 a"
    page = show(batch_page(batch))
    page.locator(".row").first.click()
    assert page.locator(".rounds li").count() == len(batch.rows[0].result.rounds)
    assert page.locator(".details a").count() == 0
    page.evaluate("document.body.dataset.runs = '/work/'")
    page.locator(".row").last.click()
    assert page.locator(".details a").get_attribute("href") == "/work/batch%2F1%20a"


def test_a_long_draft_and_every_round_are_in_view_and_the_draft_can_be_taken(show):
    result = synthetic_run(random.Random(0), "long", rounds=12, sentences=50, is_stuck=True)
    result.draft += "\r\n"
    page = show(run_page(JOB, result))
    assert out_of_view(page, "#best .draft, .matrix .mark, .round[open] ins") == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes().decode() == result.draft
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == result.draft


def test_on_paper_no_draft_is_cut_short(show):
    page = show(run_page(JOB, synthetic_run(random.Random(0), "long", rounds=10, sentences=400, is_stuck=True)))
    assert out_of_view(page, "#best .draft") == 1
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (out_of_view(page, ".draft"), page.locator("details:not([open])").count()) == (0, 0)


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
    assert out_of_view(page, ".entrants td") == 0
    assert column(page, 0) == ["small", "small", "large", "large"]
    page.locator(".row").first.click()
    assert f"small says {MARKUP}" in page.locator(".details dd").all_text_contents()
