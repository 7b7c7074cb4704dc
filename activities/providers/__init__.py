"""Calling models: where each is served, the worker's limits, and the wire format."""
