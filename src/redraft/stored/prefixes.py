"""From the start of an ID, as a person types it, to the whole."""

import re

from redraft.client.handle import OURS, quoted
from redraft.client.session import get_session
from redraft.core.errors import InputError
from redraft.core.names import ROW_PREFIX
from redraft.stored.listing import TOP_LEVEL
from redraft.stored.opening import find_handle

SHOWN_MATCHES = 4

_GENERATED = re.compile(r"[-_][0-9a-f]{10}$")


async def whole_id(prefix: str, *, only_generated: bool = False) -> str:
    """A prefix that fits nothing comes back as it is.

    An ID that a user chose is never cut within a number: `order-1` may be gone, and `order-12` another's. With
    `only_generated`, it is not cut at all.
    """
    session = await get_session()
    if await find_handle(session, prefix):
        return prefix
    among = OURS if prefix.startswith(ROW_PREFIX) else TOP_LEVEL
    matches: dict[str, None] = {}
    async for execution in session.client.list_workflows(f"{among} AND WorkflowId STARTS_WITH {quoted(prefix)}"):
        is_a_part = "/" in execution.id and "/" not in prefix
        if execution.id.startswith(prefix) and not is_a_part:  # The list may ignore letter case.
            matches[execution.id] = None
        if len(matches) > SHOWN_MATCHES:
            break
    if len(matches) > 1:
        more = ", and more" if len(matches) > SHOWN_MATCHES else ""
        raise InputError(f"several IDs start with '{prefix}': {', '.join(list(matches)[:SHOWN_MATCHES])}{more}")
    id = next(iter(matches), prefix)
    cuts_a_number = id[len(prefix) - 1 : len(prefix) + 1].isdecimal()
    if matches and (only_generated or cuts_a_number) and not _GENERATED.search(id):
        raise InputError(f"there is no run '{prefix}'. If you mean '{id}', give it whole")
    return id
