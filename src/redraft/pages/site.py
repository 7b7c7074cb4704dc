"""The addresses that `redraft serve` answers."""

import asyncio
import io
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

from jinja2 import ChoiceLoader, PackageLoader
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from temporalio.service import RPCError

from redraft.client.session import Session
from redraft.client.starting import slug
from redraft.core.batch.result import BatchResult
from redraft.core.drafts import as_text, parse_json
from redraft.core.errors import InputError, RedraftError, RunNotFoundError
from redraft.core.names import batch_of
from redraft.inputs.rows.folders import drafts_by_name
from redraft.inputs.rows.output import SUFFIXES, exported
from redraft.pages.item import Form, item_facts, row_name
from redraft.pages.progress import ProgressLine, batch_progress, progress_of
from redraft.reports.batch import batch_page
from redraft.reports.page import environment
from redraft.reports.race import race_page
from redraft.reports.run import run_page
from redraft.reviews.desk import Desk
from redraft.runs.handle import RunHandle
from redraft.stored.listing import latest_batches, latest_work
from redraft.stored.opening import open_handle
from redraft.system.written import encoded

LISTED = 30
PAGE_ROWS = 50
COUNTING_SECONDS = 1.5
"""The first page waits this long for its batches. The rest fill in as it refreshes."""


class Site:
    def __init__(self, session: Session, root: str) -> None:
        self.root = root
        self.desk = Desk(session)
        reports = environment()
        assert reports.loader
        self._jinja = reports.overlay(loader=ChoiceLoader([PackageLoader("redraft.pages"), reports.loader]))
        self._jinja.filters = reports.filters | {"as_text": as_text}
        routes = [
            Route("/", self._home),
            Route("/queue/{id}", self._queue),
            Route("/review/{id:path}", self._item),
            Route("/review/{id:path}", self._decide, methods=["POST"]),
            Route("/next/{id:path}", self._next),
            Route("/work/{id:path}", self._report),
            Route("/progress/{id:path}", self._progress),
            Route("/download/{id}", self._download),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ]
        handlers = dict.fromkeys((RedraftError, RPCError), self._failure)
        self.app = Starlette(routes=[Mount(root.rstrip("/"), routes=routes)], exception_handlers=handlers)

    def link(self, place: str, id: str) -> str:
        return f"{self.root}{place}/{quote(id, safe='')}"

    async def _home(self, request: Request) -> Response:
        limit = _number(request, "limit", LISTED)
        work, batches, waiting = await asyncio.gather(latest_work(limit), latest_batches(limit), self.desk.waiting())
        readings = {each.id: self.desk.batches.reading(each.id) for each in batches}
        if readings:
            await asyncio.wait(readings.values(), timeout=COUNTING_SECONDS)
        queues = {id: read.result() for id, read in readings.items() if read.done() and not read.exception()}
        facts = {
            "work": work,
            "batches": batches,
            "waiting": waiting,
            "queues": {id: rows for id, queue in queues.items() if (rows := queue.rows)},
            "progress": {id: batch_progress(queue) for id, queue in queues.items()},
            "is_counting": not all(read.done() for read in readings.values()),
            "more": 2 * limit if len(work) == limit else None,
        }
        return await self._page("home", id="", title="Review", **facts)

    async def _queue(self, request: Request) -> Response:
        queue = await self.desk.batches.current(request.path_params["id"])
        about, rows = queue.state.table.about, queue.rows
        pages = max(1, -(-len(rows) // PAGE_ROWS))
        page = min(_number(request, "page", 1), pages)
        shown = [
            (row_name(row.cells, row.line, about.is_folder), row, queue.state.result_of(row))
            for row in rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
        ]
        facts = {"batch": about, "progress": batch_progress(queue), "left": len(rows), "page": page, "pages": pages}
        return await self._page("queue", id=about.id, title=about.title, shown=shown, **facts)

    async def _item(self, request: Request) -> Response:
        id = request.path_params["id"]
        queue = await self.desk.batches.recent(batch) if (batch := batch_of(id)) else None
        item = await self.desk.item(id)
        waiting = 0 if queue else len(await self.desk.waiting())
        return await self._page("item", **await asyncio.to_thread(item_facts, item, queue, waiting))

    async def _decide(self, request: Request) -> Response:
        id = request.path_params["id"]
        try:
            form = Form.parse(parse_json((await request.body()).decode()))
        except ValueError as error:
            raise InputError(f"that is not a decision: {error}") from None
        decision = form.decision(await self.desk.item(id))
        await asyncio.shield(self.desk.decide(id, decision))  # Even if the page is closed meanwhile.
        return JSONResponse({"stored": True})

    async def _next(self, request: Request) -> Response:
        id = request.path_params["id"]
        if other := await self.desk.after(id, backwards="back" in request.query_params):
            return RedirectResponse(self.link("review", other), 303)
        return RedirectResponse(self.link("queue", batch) if (batch := batch_of(id)) else self.root, 303)

    async def _report(self, request: Request) -> Response:
        handle = await open_handle(request.path_params["id"])
        if handle.kind == "calibration":
            raise InputError(f"a calibration has no page: `redraft show {handle.id}` prints its figures")
        render = partial(self._render, line=await progress_of(handle, self.desk))
        if isinstance(handle, RunHandle):
            history = await handle.history()
            page = partial(run_page, history.state().job, handle.result_of(history), render)
        elif handle.kind == "batch":
            page = partial(batch_page, (await self.desk.batches.recent(handle.id)).state.result(), render)
        else:
            page = partial(race_page, await handle.read(), render)
        return HTMLResponse(encoded(await asyncio.to_thread(page)))

    async def _progress(self, request: Request) -> Response:
        progress = await progress_of(await open_handle(request.path_params["id"]), self.desk)
        return JSONResponse(progress._asdict())

    async def _download(self, request: Request) -> Response:
        id, suffix = request.path_params["id"], f".{request.query_params.get('as', 'xlsx')}"
        state = (await self.desk.batches.current(id)).state
        if suffix not in SUFFIXES and not (suffix == ".zip" and state.table.about.is_folder):
            raise InputError("a batch downloads as xlsx, csv, tsv or jsonl, and a folder also as zip")
        data = await asyncio.to_thread(lambda: _as_file(state.result(), suffix))
        named = {"Content-Disposition": f'attachment; filename="{slug(id)}{suffix}"'}
        return Response(data, headers=named, media_type="application/octet-stream")

    async def _failure(self, request: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, RunNotFoundError) else 409 if isinstance(error, InputError) else 503
        message = f"Temporal does not answer: {error}" if isinstance(error, RPCError) else str(error)
        message = f"{message[:1].upper()}{message[1:].rstrip('.')}."
        if request.method == "POST":
            return JSONResponse({"error": message}, status)
        return HTMLResponse(
            encoded(self._render("problem", id="", title="This cannot be shown", message=message)), status
        )

    async def _page(self, kind: str, **facts: Any) -> Response:
        return HTMLResponse(encoded(await asyncio.to_thread(self._render, kind, **facts)))

    def _render(self, kind: str, *, line: ProgressLine | None = None, **facts: Any) -> str:
        served = SimpleNamespace(root=self.root, link=self.link, line=line)
        return self._jinja.get_template(f"{kind}.html").render(kind=kind, served=served, **facts)


def _number(request: Request, name: str, default: int) -> int:
    text = request.query_params.get(name, "")
    return max(1, int(text)) if text.isdecimal() and len(text) < 7 else default


def _as_file(batch: BatchResult, suffix: str) -> bytes:
    if suffix != ".zip":
        return b"".join(map(encoded, exported(batch, suffix)))
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, text in drafts_by_name(batch):
            archive.writestr(name, encoded(text))
    return file.getvalue()
