"""What each kind of round has gained, and what it has cost. A run keeps its own, and a batch sums those of its rows."""

from pydantic import Field

from redraft.core.schema import Record

FIRST_DRAFT = "first"
FRESH_DRAFT = "fresh"


def edit_by(editor: int) -> str:
    return f"edit {editor}"


class Payoff(Record):
    """Sums over rounds of one kind. A round can count for less than one."""

    rounds: float = 0
    gain: float = 0
    """A pass is 1."""
    tokens: float = 0
    """Weighted, for the draft and its evaluation."""

    def __add__(self, other: "Payoff") -> "Payoff":
        return Payoff(rounds=self.rounds + other.rounds, gain=self.gain + other.gain, tokens=self.tokens + other.tokens)

    def times(self, factor: float) -> "Payoff":
        return Payoff(rounds=self.rounds * factor, gain=self.gain * factor, tokens=self.tokens * factor)

    def at_most(self, rounds: float) -> "Payoff":
        """The same means, as if from no more than this many rounds."""
        return self.times(rounds / self.rounds) if self.rounds > rounds else self

    def mean_gain(self, guess: float, guess_rounds: float) -> float:
        """The gain of a round, starting from a guess that counts as so many rounds."""
        return (guess * guess_rounds + self.gain) / (guess_rounds + self.rounds)


class Payoffs(Record):
    kinds: dict[str, Payoff] = Field(default_factory=dict)

    def __getitem__(self, kind: str) -> Payoff:
        return self.kinds.get(kind) or Payoff()

    def add(self, kind: str, payoff: Payoff) -> None:
        self.kinds[kind] = self[kind] + payoff
