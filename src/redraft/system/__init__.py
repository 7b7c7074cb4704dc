"""This computer: its settings, folders, files and threads."""
