"""Calling models. `model` keeps the worker's limits, `chat` speaks the wire format, and `wire` is what they share."""
