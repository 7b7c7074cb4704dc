"""Filling, validating, describing and running the built-in checks, which `built_in.py` defines."""

from collections.abc import Iterator
from typing import Any

from redraft.core.checks.built_in import RULES
from redraft.core.checks.results import found, found_faults
from redraft.core.checks.rule import Faults, is_set
from redraft.core.drafts import Draft
from redraft.core.errors import InputError
from redraft.core.job import Checks
from redraft.core.nesting import TOO_DEEP, is_too_deep
from redraft.core.result import CheckResult
from redraft.core.variables import Lookup


def fill_checks(table: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill variables into the `[checks]` table, but never into the keys that name code."""
    if is_too_deep(table):
        raise InputError(f"checks {TOO_DEEP}")
    filled = {key: RULES[key].fill(value, lookup) if key in RULES else value for key, value in table.items()}
    if _sets_a_rule(table) and not _sets_a_rule(filled):
        filled["min_chars"] = 0  # Any draft passes, where a job with no checks would be refused.
    return filled


def run_checks(checks: Checks, draft: Draft) -> Iterator[CheckResult]:
    for name, rule, setting in checks.rules_in_use():
        for finding in rule.run(setting, draft, checks.seconds):
            if isinstance(finding, Faults):
                yield found_faults(name, finding.faults, draft, finding.headline, finding.reason)
            else:
                yield found(name, finding.closeness, finding.reason)


def describe_checks(checks: Checks) -> Iterator[str]:
    """The built-in checks as requirements for the writer and editor."""
    for _, rule, setting in checks.rules_in_use():
        yield from rule.describe(setting)


def validate_checks(checks: Checks) -> None:
    """Raise an `InputError` for a pattern or schema that cannot be used."""
    for name, rule, setting in checks.rules_in_use():
        rule.validate(setting, f"checks.{name}")


def _sets_a_rule(table: dict[str, Any]) -> bool:
    return any(is_set(table.get(name)) for name in RULES)
