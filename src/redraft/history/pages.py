"""A batch's rows, stored on the cluster in pages. Each page is the input of a workflow that does nothing."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.service import RPCError, RPCStatusCode

from redraft.core.batch.lookups import RowPage
from redraft.core.batch.rows import Row
from redraft.core.batch.table import BatchTable, TableRow
from redraft.core.errors import RedraftError
from redraft.history.events import arguments_of
from redraft.history.payloads import pack

PAGE_BYTES = 400 * 1024
"""Temporal warns of a payload over 512 KiB."""
PAGE_ROWS = 500


def row_pages(rows: Iterable[Row]) -> Iterator[tuple[int, RawValue]]:
    """Pages of whole rows, each with the position of its first."""
    page, size, start = RowPage(), 0, 0
    for row in rows:
        own = len(pack(row).payload.data)
        if page.rows and (size + own > PAGE_BYTES or len(page.rows) == PAGE_ROWS):
            yield start, pack(page)
            page, size, start = RowPage(), 0, start + len(page.rows)
        page.rows.append(row)
        size += own
    if page.rows:
        yield start, pack(page)


def table_pages(table: BatchTable) -> list[bytes]:
    """Compressed JSON Lines, cut anywhere, since the cells of one row may not fit in a page."""
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as file:
        file.write(table.model_dump_json(exclude_defaults=True, exclude={"rows"}).encode())
        for row in table.rows:
            file.write(b"\n" + json.dumps(row.model_dump(exclude_defaults=True)).encode())
    data = buffer.getvalue()
    return [data[start : start + PAGE_BYTES] for start in range(0, len(data), PAGE_BYTES)]


def parse_table(pages: list[bytes]) -> BatchTable:
    with gzip.open(io.BytesIO(b"".join(pages))) as lines:
        table = BatchTable.load(json.loads(next(lines)))
        table.rows = [TableRow.load(json.loads(line)) for line in lines]
    return table


class PageGoneError(RedraftError):
    """The cluster no longer has a batch's rows."""


async def read_page(client: Client, id: str) -> Any:
    try:
        return (await arguments_of(client, id))[0]
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        raise PageGoneError(
            "the batch's stored rows have been deleted, or have outlived the cluster's retention: "
            "repeat the command that started it"
        ) from None
