"""The compare command."""

import click

from redraft.cli.printing import print_output


@click.command()
@click.argument("before")
@click.argument("after")
def compare(before: str, after: str) -> None:
    """Compare two batches over the same rows: did the change help?"""
    from redraft import api

    print_output(api.compare(before, after).model_dump_json(indent=2))
