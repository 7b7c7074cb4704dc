"""Two wordings of a task, run on the same rows and compared."""

from pathlib import Path

import redraft

here = Path(__file__).parent
loose = redraft.batch(here / "loose.toml", here / "changes.csv")
exact = redraft.batch(here / "exact.toml", here / "changes.csv")
print(redraft.compare(loose.id, exact.id, out="wordings.html").text)
