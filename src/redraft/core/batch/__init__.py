"""A batch: its plan, which row goes next, its budget, and its result."""
