"""Any step and any goal, with no model: add 1 until the number is 3 or more."""

import redraft

result = redraft.refine(start=0, editor=lambda n: n + 1, checks=lambda n: n >= 3, max_rounds=10)
print(result.draft, result.exit)
