"""What every kind of work shares: the connection, hosted workers, starting, watching, and the handle."""
