"""Amounts as every command and page writes them."""


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def money(usd: float | None) -> str:
    if not usd:
        return "unknown" if usd is None else "$0"
    return f"${usd:,.{2 if usd >= 1 else 4 if usd >= 0.001 else 6}f}"
