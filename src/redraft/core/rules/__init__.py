"""The definitions of the built-in checks. A job is made of them, so they know nothing of jobs or results."""
