"""`python -m benchmarks NAME` runs one benchmark; with no name, all that need no arguments."""

from importlib import import_module

import click

# To add a benchmark, write a module with a click command called `main`, and name it here.
BENCHMARKS = [
    "panel",
    "chaos",
    "endurance",
    "spend",
    "tasks",
    "engine",
    "commands",
    "batch",
    "race",
    "report",
    "files",
    "review",
    "repair",
    "musts",
    "llmbar",
]


@click.group(invoke_without_command=True)
@click.pass_context
def cli(context: click.Context) -> None:
    """Measure redraft beside its peers, and print Markdown tables."""
    if context.invoked_subcommand is None:
        for command in cli.commands.values():
            if not any(parameter.required for parameter in command.params):
                context.invoke(command)


for name in BENCHMARKS:
    cli.add_command(import_module(f"benchmarks.{name}").main, name)

cli(prog_name="python -m benchmarks")
