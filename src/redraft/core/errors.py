"""The errors that redraft raises on purpose. Their messages name the cause and, where known, the remedy."""


class RedraftError(Exception):
    """Something went wrong that trying again will not fix."""


class InputError(RedraftError, ValueError):
    """A job, file, flag or setting is wrong. Raised before any model call."""


class RunNotFoundError(InputError, LookupError):
    """There is no run with this ID."""


class UnusableReplyError(RedraftError):
    """A reply arrived, but it is not a draft or a verdict. The message can be shown to the model."""


class CutOffError(UnusableReplyError):
    """The reply ended before it was whole, so it is asked for again with more room."""
