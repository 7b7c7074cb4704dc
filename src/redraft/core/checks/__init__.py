"""The built-in checks. A job is made of their definitions, so only `running` knows of jobs."""
