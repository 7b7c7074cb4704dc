"""What Temporal stores: writing payloads, and reading work back from its events with no worker."""
