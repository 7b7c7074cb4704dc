"""The tests for job.toml. What they print goes to the editor."""

from median import median

CASES = [([7], 7), ([9, 1, 5], 5), ([1, 2, 3, 4], 2.5), ([10, 0], 5)]

wrong = [f"median({given}) gave {got}, not {want}" for given, want in CASES if (got := median([*given])) != want]
if wrong:
    raise SystemExit("\n".join(wrong))
