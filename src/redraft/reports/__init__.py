"""Self-contained HTML pages for runs, batches and races."""
