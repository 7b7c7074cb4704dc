"""Measure redraft beside its peers: `python -m benchmarks`."""
