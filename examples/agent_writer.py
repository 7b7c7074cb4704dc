"""A pydantic-ai agent, unchanged, as the writer and editor. Its tokens count in the run's usage.

Needs `pip install "pydantic-ai-slim[openai]"`.
"""

from pydantic_ai import Agent

import redraft

poet = Agent("openai-chat:gpt-6-luna", instructions="You write haiku, and nothing else.")

result = redraft.refine(task="Write about a server that restarts.", musts="mentions rain", writer=poet, editor=poet)
print(result.draft, result.exit, result.usage, sep="\n")
