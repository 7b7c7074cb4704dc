"""Versions of the loop's rules.

Temporal rebuilds a run by replaying its history, so a run must go on deciding as it did when it began. Each run
records its version in `State.rules`. To change a decision, add a version here, and keep the old decision for runs
with a lower one.
"""

FIRST = 1
"""Runs that recorded no version."""
FILLS_VARIABLES = 2
"""A job from a plain Temporal client has its `variables` filled in, and a waiting run's memo follows its bar."""
CHOOSES_BY_PAYOFF = 3
"""A missed must never passes, faults with a place are repaired by part, and the next step is chosen by what pays."""
SHOWS_ITS_WAIT = 4
"""A run that waits for a person says so with a timer and a search attribute, and `accepted` beats other exits."""

CURRENT = SHOWS_ITS_WAIT
