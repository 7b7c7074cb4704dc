"""OpenAI's Chat Completions format, as servers really speak it. Few follow it to the letter."""
