"""What was spent."""

from redraft.core.job import Limits
from redraft.core.schema import Record
from redraft.core.words import count, money


class Usage(Record):
    """The sum of what providers reported. Calls that reported nothing are counted apart."""

    calls: int = 0
    """Calls that got a reply, usable or not."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that a provider's cache served."""
    usd: float | None = 0
    """None when the cost of any reply is unknown."""
    unreported_calls: int = 0
    """Replies without usage, and calls cut off in flight, which may have been billed."""
    estimated_tokens: int = 0
    """A guess at the tokens of the unreported calls."""
    budget_usd: float = 0
    """What a budget counts: the known costs, and a guess at those of the unreported calls."""
    seconds: float = 0
    """How long the replies took, without queueing or back-off."""

    @property
    def budget_tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.estimated_tokens

    def exhausts(self, limits: Limits) -> bool:
        return (limits.tokens is not None and self.budget_tokens >= limits.tokens) or (
            limits.usd is not None and self.budget_usd >= limits.usd
        )

    def __str__(self) -> str:
        cost = "cost unknown" if self.usd is None else money(self.usd)
        unreported = f" ({self.unreported_calls:,} reported no usage)" if self.unreported_calls else ""
        tokens = self.input_tokens + self.output_tokens
        return f"{count(self.calls, 'call')}, {tokens:,} tokens, {cost}{unreported}"

    def __add__(self, other: "Usage") -> "Usage":
        return self._with(other, 1)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._with(other, -1)

    def _with(self, other: "Usage", sign: int) -> "Usage":
        theirs = vars(other)
        return Usage.model_validate(
            {
                name: None if mine is None or theirs[name] is None else round(mine + sign * theirs[name], 12)
                for name, mine in vars(self).items()
            }
        )
