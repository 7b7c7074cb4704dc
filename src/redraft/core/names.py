"""Names that redraft uses on a Temporal cluster."""

STANDING_QUEUE = "redraft"
WORKFLOW_TYPES = ("Refine", "Race")
MEMO = "redraft"  # How a run stands, set by the workflow.
ABOUT_MEMO = "redraft_job"  # What a run is, set by the client that starts it.
RUN_MEMO = "redraft_run"  # The last run of a race to finish. Its history has them all.
EXIT_ATTRIBUTE = "RedraftExit"  # Keyword
SCORE_ATTRIBUTE = "RedraftScore"  # Double
CALIBRATION_PREFIX = "calibration_"  # The runs of a calibration are `calibration_ID/reading`.
