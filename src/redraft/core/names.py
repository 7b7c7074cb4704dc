"""Names that redraft uses on a Temporal cluster."""

import re

STANDING_QUEUE = "redraft"
WORKFLOW_TYPES = ("Refine", "Batch", "Race")
PAGE_TYPE = "Page"
MEMO = "redraft"  # How the work stands, set by its workflow.
ABOUT_MEMO = "redraft_job"  # What the work is, set by the client that starts it.
RUN_MEMO = "redraft_run"  # The last run of a race to finish. Its history has them all.
SIGNAL_MEMO = "redraft_signal"  # The last signal to a run, and why it was refused, if it was.
EXIT_ATTRIBUTE = "RedraftExit"  # Keyword
SCORE_ATTRIBUTE = "RedraftScore"  # Double

ROW_PREFIX = "batch-row/"  # A row's run is `batch-row/BATCH/KEY`.
PAGE_PREFIX = "batch-page/"  # Stored rows are `batch-page/BATCH/NAME`.
CALIBRATION_PREFIX = "calibration_"  # A reading is `calibration_ID/KEY`.

CHECK_PREFIX = "check_"  # The batch that scores files for one job.

_PART_OF_A_BATCH = re.compile(rf"(?:{ROW_PREFIX}|{PAGE_PREFIX}|(?={CALIBRATION_PREFIX}))([^/]+)/")


def is_calibration(id: str) -> bool:
    return id.startswith(CALIBRATION_PREFIX) and "/" not in id


def is_check(id: str) -> bool:
    """Whether this is the batch of `redraft check`, or one of its rows."""
    return (batch_of(id) or id).startswith(CHECK_PREFIX)


def row_prefix(batch_id: str) -> str:
    return f"{batch_id}/" if is_calibration(batch_id) else f"{ROW_PREFIX}{batch_id}/"


def page_prefix(batch_id: str) -> str:
    return f"{PAGE_PREFIX}{batch_id}/"


def context_page(batch_id: str, digest: str) -> str:
    return f"{page_prefix(batch_id)}context-{digest}"


def batch_of(id: str) -> str | None:
    """The batch or calibration that owns this row, reading or page."""
    found = _PART_OF_A_BATCH.match(id)
    return found[1] if found else None
