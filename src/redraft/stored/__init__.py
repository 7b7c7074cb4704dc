"""Whatever the cluster has stored, of any kind: opening it by its ID, listing, deleting and replaying."""
