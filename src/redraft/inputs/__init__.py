"""Reading what users bring: job files, race files, their code, and rows."""
