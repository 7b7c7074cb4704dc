"""A batch: its plan, which row goes next, its budget, and its result."""

CONCURRENCY = 16
"""Rows open at once, unless the user says otherwise."""
BUDGET_SPENT = "the batch's budget is spent"
