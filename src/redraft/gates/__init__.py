"""Scoring files without editing them, as a gate for CI."""
