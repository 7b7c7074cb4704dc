"""A check for job.toml. The writer is told its docstring, and the editor its reason."""

import re


def keeps_numbers(draft, variables):
    """keeps every number of the original, in digits"""
    lost = set(re.findall(r"\d+", variables["text"])) - set(re.findall(r"\d+", draft))
    return not lost, f"these numbers are missing: {', '.join(sorted(lost))}"
