"""The tags that set a text apart in a prompt, and in the reply."""

from redraft.core.drafts import Draft, as_text, digest


def tag_for(text: Draft, name: str = "draft") -> str:
    """A tag comes from the text's own hash, so the text cannot contain it."""
    return f"{name}-{digest(text)[:8]}"


def enclosed(text: Draft, tag: str) -> str:
    return f"<{tag}>\n{as_text(text)}\n</{tag}>"


def tagged(text: Draft, name: str = "draft") -> str:
    return enclosed(text, tag_for(text, name))
