"""Everything that touches the outside world: model calls, checks and users' functions."""
