"""Two batches over the same rows: what changed, and whether that is more than noise."""
