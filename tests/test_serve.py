"""Review in Chromium, against `redraft serve` as a real process."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from playwright.sync_api import expect

import redraft
from benchmarks.report import chromium
from redraft.client.session import close_sessions
from redraft.inputs.rows import read_rows
from redraft.system.threads import blocking
from redraft.testing import Reply, ScriptedEndpoint
from tests.batches import COMMAND, batch_id, hold, output, product, products
from tests.helpers import eventually
from tests.test_steering import waiting

pytestmark = pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium")

JOB = 'task = "Sell <{{ product }}>."\nmax_rounds = 0\nfresh_after = 0\n[checks]\nexcludes = ["very", "cheap"]\n'
MARKUP = '</textarea></title><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> very'
expect.set_options(timeout=60_000)


class Server:
    def __init__(self, spawn):
        self._spawn, self.port = spawn, 0
        self.start()

    def start(self):
        self.process = self._spawn("serve", "--port", self.port)
        self.address = self.process.stdout.readline().strip()
        self.port = urlsplit(self.address).port

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def server(batch_job, spawn):
    return Server(spawn)


@pytest.fixture
def reviewer(browser, server):
    """Opens a page, as a person with a browser of their own. No script may fail, and no text may run."""
    pages, errors = [], []

    def visit(place="", width=1200):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto(server.address + place)
        return page

    yield visit
    for page in (page for page in pages if not page.is_closed()):
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
        page.close()
    assert errors == []


@pytest.fixture
def failed(batch_job, cli, endpoint):
    """A batch in which only the pen has passed."""
    Path("job.toml").write_text(JOB)
    products("mug", "pen", "lamp", "hat")
    endpoint.writer = lambda request: "A pen." if "pen" in request.text else f"A very cheap {product(request)}."
    endpoint.editor = lambda request: f"An edited {product(request)}."
    return batch_id(cli(*COMMAND).stderr)


def row(number):
    return "review/" + output()[number]["run_id"]


def shows(page, draft, status):
    expect(page.locator("#best")).to_have_text(draft)
    expect(page.locator(".status .mark").first).to_have_text(status)
    page.wait_for_load_state()


def types(page, key, text):
    page.keyboard.press(key)
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")


def test_a_batch_is_reviewed_by_keyboard_and_downloaded(failed, reviewer, endpoint, cli):
    page = reviewer()
    page.locator("a[href*=queue]", has_text=failed).click()
    expect(page.locator("h2")).to_have_text("3 rows to review")
    page.wait_for_load_state()
    page.keyboard.press("Enter")
    shows(page, "A very cheap mug.", "falls short")
    assert page.locator("mark").all_text_contents() == ["very", "cheap"]
    assert "mug" in page.locator(".source dd").all_text_contents()

    types(page, "c", "A cheap mug.")
    shows(page, "A cheap mug.", "falls short")
    assert (page.locator("mark").all_text_contents(), page.locator("del").text_content().strip()) == (["cheap"], "very")
    types(page, "c", "A fine mug.")
    shows(page, "A fine mug.", "meets the standard")
    expect(page.locator(".status")).to_contain_text("written by a person")

    page.keyboard.press("n")
    shows(page, "A very cheap lamp.", "falls short")
    page.keyboard.press("a")
    shows(page, "A very cheap hat.", "falls short")
    assert len(endpoint.requests) == 4
    page.keyboard.press("f")
    expect(page.get_by_text("This will spend")).to_be_visible()
    page.keyboard.press("Escape")
    types(page, "f", "Plainer, please.")
    shows(page, "An edited hat.", "meets the standard")
    assert "Plainer, please." in endpoint.calls("editor")[0].text

    page.keyboard.press("n")
    expect(page.locator("h2")).to_have_text("Nothing is left to review")
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    download.value.save_as("done.xlsx")
    rows = [(each["draft"], each["exit"], each["written_by"]) for each in read_rows(Path("done.xlsx")).rows]
    assert rows[0] == ("A fine mug.", "cleared_bar", "person")
    assert rows[2] == ("A very cheap lamp.", "accepted", "model")
    assert (cli(*COMMAND).exit_code, [each["draft"] for each in output()]) == (0, [each[0] for each in rows])


def test_a_second_reviewer_cannot_accept_a_draft_unseen_and_loses_no_word(failed, reviewer):
    first, second, third = (reviewer(row(0)) for _ in range(3))
    types(first, "c", "The first reviewer's mug.")
    shows(first, "The first reviewer's mug.", "meets the standard")
    second.keyboard.press("a")
    types(third, "c", "The third reviewer's mug.")
    for late in (second, third):
        expect(late.locator("#refusal")).to_contain_text("has changed since you saw it")
        shows(late, "The first reviewer's mug.", "meets the standard")
    expect(third.locator("#correct textarea")).to_have_value("The third reviewer's mug.")
    assert redraft.show(output()[0]["run_id"]).exit == "cleared_bar"
    third.get_by_role("button", name="Check and save").click()
    shows(third, "The third reviewer's mug.", "meets the standard")


def test_two_decisions_at_the_same_moment_are_one_taken_and_one_refused(failed, server):
    def correct(text):
        form = {"action": "correct", "round": 0, "text": text}
        return httpx2.post(server.address + row(0), json=form, trust_env=False, timeout=60).status_code

    with ThreadPoolExecutor() as pool:
        statuses = dict(zip(texts := ["One.", "Two."], pool.map(correct, texts), strict=True))
    assert sorted(statuses.values()) == [200, 409]
    result = eventually(lambda: (run := redraft.show(output()[0]["run_id"])).exit and run)
    assert (statuses[result.draft], len(result.rounds)) == (200, 2)


def test_nothing_is_lost_across_a_restart_of_the_server(failed, reviewer, server, endpoint):
    endpoint.editor = [Reply(delay=120), "An edited mug."]
    sent, typing = reviewer(row(0)), reviewer(row(2))
    types(sent, "f", "Plainer, please.")
    endpoint.wait_for(5)
    sent.close()
    server.kill()
    types(typing, "c", "My own lamp.")
    expect(typing.locator("#refusal")).to_contain_text("Not saved")

    address = server.address
    server.start()
    assert server.address == address
    eventually(lambda: redraft.show(output()[0]["run_id"]).draft == "An edited mug.", timeout=90)  # With no page open.
    typing.reload()
    expect(typing.locator("#correct textarea")).to_have_value("My own lamp.")
    typing.keyboard.press("a")
    expect(typing.locator("#refusal")).to_contain_text("not saved")
    typing.get_by_role("button", name="Check and save").click()
    shows(typing, "My own lamp.", "meets the standard")


def test_with_standing_workers_a_decision_is_stored_while_none_runs(
    batch_job, reviewer, spawn, cli, endpoint, tmp_path
):
    Path("job.toml").write_text(JOB)
    products("mug", "hat")
    endpoint.writer = lambda request: f"A very cheap {product(request)}."
    queue = ("--task-queue", tmp_path.name)
    worker = spawn("worker", *queue)
    cli(*COMMAND, *queue)
    worker.terminate()
    worker.wait()
    page = reviewer(row(1))
    page.keyboard.press("a")
    shows(page, "A very cheap mug.", "falls short")
    assert redraft.show(output()[1]["run_id"]).exit == "accepted"
    types(page, "c", "A fine mug.")
    expect(page.locator("#item .notice").first).to_contain_text(re.compile("Saved.*No worker.*A fine mug", re.DOTALL))
    spawn("worker", *queue)
    shows(page, "A fine mug.", "meets the standard")


@pytest.mark.parametrize("has_worker", [True, False])
def test_a_waiting_run(batch_job, reviewer, endpoint, tmp_path, has_worker):
    endpoint.writer, endpoint.editor = ["See Lisbon."], ["See Lisbon by tram."]
    id = redraft.start(task="Pitch Lisbon.", musts="names a city", review=True, id=tmp_path.name).id
    waiting(id)
    if not has_worker:
        blocking(close_sessions)()
    page = reviewer()
    page.locator("a[href*=review]", has_text=id).click()
    shows(page, "See Lisbon.", "meets the standard")
    types(page, "f", "Mention the trams.")
    shows(page, "See Lisbon by tram.", "meets the standard")
    expect(page.locator("ins")).to_contain_text("by tram")
    with page.expect_navigation():
        page.keyboard.press("a")
    assert eventually(lambda: redraft.show(id).exit) == "accepted"


def test_a_record_is_corrected_field_by_field_at_390_px(batch_job, reviewer, cli, endpoint):
    schema = "{ type = 'object', required = ['sku'], properties = { price = { type = 'number', minimum = 1 } } }"
    Path("job.toml").write_text(f'task = "Sell <{{{{ product }}}}>."\nmax_rounds = 0\noutput = {schema}')
    Path("rows.csv").write_text("product\n" + MARKUP.replace('"', "'") + "x" * 200)
    endpoint.writer = [{"name": MARKUP, "price": 0}]
    id = batch_id(cli(*COMMAND).stderr)
    pages = [reviewer(place, 390) for place in ("", f"queue/{id}", f"work/{id}", row(0))]
    page = pages[-1]
    assert page.locator(".faulty").count() == 2
    expect(page.get_by_role("button", name="Correct")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("price").fill("4.5")
    page.get_by_label("sku").fill("007")
    assert [each.evaluate("document.documentElement.scrollWidth") for each in pages] == [390] * 4
    page.get_by_role("button", name="Check and save").click()
    expect(page.locator(".status .mark").first).to_have_text("meets the standard")
    assert redraft.load_batch(id).rows[0].result.draft == {"name": MARKUP, "price": 4.5, "sku": "007"}


def test_a_row_that_went_wrong_is_tried_again_and_its_text_stays_text(batch_job, reviewer, cli, endpoint):
    Path("job.toml").write_text(JOB)
    products("mug")
    endpoint.writer = [Reply(status=401), MARKUP]
    cli(*COMMAND)
    page = reviewer(row(0))
    page.get_by_role("button", name="Try again").click()
    shows(page, MARKUP, "falls short")
    expect(page.locator("#correct textarea")).to_have_value(MARKUP)


def test_progress_is_live(batch_job, reviewer, spawn, endpoint):
    products("mug", "hat")
    endpoint.writer = hold("hat")
    command = spawn(*COMMAND)
    id = batch_id(next(line for line in command.stderr if line.startswith("Batch")))
    page = reviewer(f"work/{id}")
    expect(page.locator("#progress")).to_contain_text("1 of 2 rows done")
    endpoint.release()
    expect(page.locator(".status")).to_contain_text("2 cleared_bar")


def test_a_race_has_its_page_and_what_is_missing_says_so(reviewer, endpoint):
    endpoint.writer = ()
    race = redraft.race(task="Name a city.", models=["a", "b"], reference="r", judge="j", runs=1)
    expect(reviewer(f"work/{race.id}").locator("#progress")).to_have_text("2 of 2 runs done")
    expect(reviewer("review/none").locator(".notice.bad")).to_contain_text("There is no run 'none'")


def test_it_lets_no_one_else_in(failed, server, browser, home):
    item, accept = server.address + row(0), {"action": "accept", "round": 0}
    root = f"http://127.0.0.1:{server.port}/"
    web = httpx2.Client(trust_env=False, timeout=60)
    assert web.get(item).status_code == 200
    refused = [
        web.get(root),
        web.get(root + row(0)),
        web.get(f"{root}wrong/static/served.js"),
        web.get(item, headers={"Host": f"example.test:{server.port}"}),
        web.get(item, headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}),
        web.post(item, json=accept, headers={"Origin": "http://127.0.0.1:1"}),
        web.post(item, json=accept, headers={"Origin": "null"}),
        web.post(item, data=accept),
    ]
    assert [(response.status_code, "mug" in response.text) for response in refused] == [(403, False)] * len(refused)
    listening = [
        each.laddr.ip for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert (listening, (home / "serve-secret").stat().st_mode & 0o077) == (["127.0.0.1"], 0)

    with ScriptedEndpoint() as other_site, browser.new_page() as page:  # Even a page that has the secret.
        page.goto(other_site.url)
        attempts = """async ([item, body]) => {
            await fetch(item, { method: "POST", mode: "no-cors", body }).catch(() => {});
            const headers = { "Content-Type": "application/json" };
            await fetch(item, { method: "POST", headers, body }).catch(() => {});
            return fetch(item).then((response) => response.text(), () => "refused");
        }"""
        assert page.evaluate(attempts, [item, '{"action": "accept", "round": 0}']) == "refused"
    assert redraft.show(output()[0]["run_id"]).exit == "max_rounds"


def test_a_stale_page_does_not_undo_an_acceptance_and_a_deleted_row_is_gone(failed, server):
    web = httpx2.Client(base_url=server.address, trust_env=False, timeout=60)
    assert web.post(row(0), json={"action": "accept", "round": 0}).status_code == 200
    for stale in ({"action": "retry"}, {"action": "feedback", "text": "More."}):
        assert "has accepted" in web.post(row(0), json=stale | {"round": 0, "exit": "max_rounds"}).json()["error"]
    assert "cheap hat" in web.get(f"download/{failed}?as=csv").text
    redraft.delete(output()[3]["run_id"])
    assert "cheap hat" not in web.get(f"download/{failed}?as=csv").text
