"""A ratchet: the judge is a function, there is no bar, and only gains are kept. This one closes in on √2."""

from random import gauss

import redraft

result = redraft.refine(start=1.0, editor=lambda x: gauss(x, 0.2), judge=lambda x: -abs(x * x - 2), max_rounds=20)
print([round(r.draft, 3) for r in result.rounds if r.kept])
