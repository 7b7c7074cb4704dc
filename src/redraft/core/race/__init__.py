"""A race: its plan, its result, and the standings."""
