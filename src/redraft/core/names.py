"""Names that redraft uses on a Temporal cluster."""

STANDING_QUEUE = "redraft"
MEMO = "redraft"
EXIT_ATTRIBUTE = "RedraftExit"  # Keyword
SCORE_ATTRIBUTE = "RedraftScore"  # Double
