"""One run: starting it, steering it and carrying on."""
