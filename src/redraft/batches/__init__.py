"""Batches: one run for each row of a table."""

CONCURRENCY = 16
"""Rows open at once, unless the user says otherwise."""
