"""What the tests of batches share."""

import csv
import re
from pathlib import Path

from redraft.testing import Reply
from tests.helpers import with_client

JOB = 'task = "Sell <{{ product }}>."\nmusts = ["names {{ product }}"]\nmax_rounds = 1\n'
COMMAND = ("batch", "job.toml", "rows.csv", "--out", "out.csv")


def product(request):
    return re.search(r"Sell <(.*)>\.", request.text)[1]


def written(endpoint):
    return sorted(map(product, endpoint.calls("writer")))


def products(*names):
    Path("rows.csv").write_text("\n".join(["product", *map(str, names)]))


def output(name="out.csv"):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def batch_id(stderr):
    return re.search(r"Batch (\S+)", stderr)[1]


def stored(id, condition=""):
    query = f"WorkflowId STARTS_WITH 'batch-row/{id}/'{condition}"
    return with_client(lambda client: client.count_workflows(query)).count


def hold(*names):
    """A script that keeps the calls of these rows waiting."""
    return lambda request: Reply(delay=120 if product(request) in names else 0)
