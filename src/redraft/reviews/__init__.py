"""A person's review of a batch: in a spreadsheet that comes back, or from the queue that the pages show."""
