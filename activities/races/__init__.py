"""The activities of a race."""
