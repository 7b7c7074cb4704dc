"""Running a program that cannot be trusted. Each command pays for the supervisor's imports, so they are kept light."""
