"""A scripted OpenAI-compatible endpoint, for testing code that uses redraft. It is not a model."""

from redraft.testing.endpoint import Reply, Request, ScriptedEndpoint

__all__ = ["Reply", "Request", "ScriptedEndpoint"]
