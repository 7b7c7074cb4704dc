"""Install each peer from PyPI into its own environment, and run the measured programs."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from platformdirs import user_cache_path

from redraft.embedded.temporal import TEMPORAL

ROOT = Path(__file__).parent.parent
SCRATCH = Path(os.environ.get("REDRAFT_BENCHMARKS") or user_cache_path("redraft-benchmarks"))

# By module of benchmarks.systems. The others run in the current environment.
REQUIREMENTS = {
    "with_dspy": ["dspy==3.5.1"],
    "with_instructor": ["instructor==1.17.0"],
    "with_langgraph": ["langgraph==1.3.6", "langchain-openai==1.8.11"],
    "with_pydantic_ai": ["pydantic-ai-slim[openai,temporal]==2.85.0"],
}
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "TEMPORAL_CONFIG_FILE": str(SCRATCH / "no-profiles.toml"),
}


def python_for(system: str) -> Path:
    if system not in REQUIREMENTS:
        return Path(sys.executable)
    folder = SCRATCH / "environments" / system
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *REQUIREMENTS[system]], check=True)
    return python


def variables(url: str, **more: str) -> dict[str, str]:
    """The environment of a measured process: it reaches `url`, and none of the user's providers or clusters."""
    ours = ("OPENAI_", "REDRAFT_MODEL", "TEMPORAL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | OFFLINE | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"} | more


@dataclass(frozen=True)
class System:
    name: str
    process: subprocess.Popen[str]

    def call(self, function: str, **arguments: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self.name} ended during {function}; its error is above")
        return json.loads(answer)


@contextmanager
def running(system: str, env: dict[str, str]) -> Iterator[System]:
    """Start a module of benchmarks.systems, whose functions can then be called by name."""
    command = [str(python_for(system)), "-m", "benchmarks.systems", system]
    with subprocess.Popen(command, cwd=ROOT, env=env, stdin=PIPE, stdout=PIPE, text=True) as process:
        try:
            yield System(system, process)
        except BaseException:
            process.kill()  # It may be in a call that takes hours.
            raise


@contextmanager
def fresh_home() -> Iterator[Path]:
    """Point REDRAFT_HOME at an empty folder, and stop the server started there afterwards."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    # Not the system's temporary folder, which may be in memory and make syncing free.
    with TemporaryDirectory(dir=SCRATCH) as home, patch.dict(os.environ, REDRAFT_HOME=home):
        try:
            yield Path(home)
        finally:
            TEMPORAL.stop()
