"""Serve one system: each line of standard input is `[function, arguments]`, and is answered with a line of JSON."""

import asyncio
import inspect
import json
import sys
from importlib import import_module

answers, sys.stdout = sys.stdout, sys.stderr  # libraries print
system = import_module(f"benchmarks.systems.{sys.argv[1]}")
for line in sys.stdin:
    name, arguments = json.loads(line)
    result = getattr(system, name)(**arguments)
    print(json.dumps(asyncio.run(result) if inspect.iscoroutine(result) else result), file=answers, flush=True)
