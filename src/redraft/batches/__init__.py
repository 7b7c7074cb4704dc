"""Batches: one run for each row of a table. The workflow `Batch` does the work, and this side prepares and reads it."""
