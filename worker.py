"""A standing worker on the task queue `redraft`. It takes the same options as `redraft worker`."""

import sys

from redraft.cli import cli

if __name__ == "__main__":
    cli(["worker", *sys.argv[1:]], prog_name="redraft")
