"""What passes between the worker's limits and a wire format, in no provider's terms."""

from dataclasses import dataclass, field
from enum import Enum, auto

from redraft.activities.durable import OutageError
from redraft.core.errors import RedraftError

CHARS_PER_TOKEN = 4


class Feature(Enum):
    """A part of a request that some servers refuse, and that can be put another way."""

    STRICT_SCHEMA = auto()
    LOOSE_SCHEMA = auto()
    JSON_MODE = auto()
    SYSTEM_ROLE = auto()
    MAX_TOKENS = auto()
    LOGPROBS = auto()


@dataclass(frozen=True)
class Tokens:
    """A server's own count."""

    input: int
    """With those read from a cache and those written to one."""
    output: int
    cached: int = 0
    cache_writes: int = 0
    unlabelled: int = 0
    """Counted in the total alone. They are usually reasoning, but may be a cached part of the prompt."""


@dataclass(frozen=True)
class Completion:
    """What came of a request that a model worked on. It was paid for, whether or not it can be used."""

    text: str = ""
    """The answer, without reasoning."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """Of the likeliest first tokens, if they were asked for and the server gives them."""
    tokens: Tokens | None = None
    estimated_output: int = 0
    """A guess at the tokens written, for when the server gave no count."""
    failure: Exception | None = None
    """Why there is no answer."""
    server_cuts_prompts: bool = False
    """The server is of a kind that shortens a long prompt without saying so."""


class RejectedError(Exception):
    """The request cost nothing: the server turned it down, or was never reached. `failure` says what comes next."""

    def __init__(self, failure: Exception) -> None:
        super().__init__(failure)
        self.failure = failure


class FeatureRefusedError(RedraftError):
    """The request may work without this feature."""

    def __init__(self, message: str, feature: Feature) -> None:
        super().__init__(message)
        self.feature = feature


class DisconnectedError(OutageError):
    """The connection broke after the request was sent."""
