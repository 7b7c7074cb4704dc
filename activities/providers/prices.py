"""List prices, from the genai-prices package."""

from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_CLOSED_FAMILIES = {"openai": "gpt-oss", "google": "gemma", "anthropic": None, "x-ai": None}
"""Makers whose models only they can serve, each with the family that is the exception."""
_SAMPLE_TOKENS = 1000


@lru_cache(maxsize=1024)
def find_listing(model: str, url: str, may_be_gateway: bool) -> "PriceCalculation | None":
    """The model's entry, with the price of a sample prompt. A gateway is taken to charge what the maker does."""
    import genai_prices

    sample = genai_prices.Usage(input_tokens=_SAMPLE_TOKENS)
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(sample, model, provider_api_url=url)
    if may_be_gateway:
        with suppress(LookupError, ValueError):
            listing = genai_prices.calc_price(sample, model)
            if _is_closed(listing) or not _looks_self_hosted(model, url):
                return listing
    return None


def input_rate(listing: "PriceCalculation") -> float:
    """Dollars for a token of a short prompt."""
    return float(listing.total_price) / _SAMPLE_TOKENS


def list_price(listing: "PriceCalculation", given: int, made: int, cached: int, cache_writes: int) -> float | None:
    """Worked out each time, since a price can depend on the prompt's length and on the hour."""
    import genai_prices

    counts = {"cache_read_tokens": cached, "cache_write_tokens": cache_writes}
    usage = genai_prices.Usage(input_tokens=given, output_tokens=made, **{key: n for key, n in counts.items() if n})
    with suppress(ValueError):
        return float(listing.model.calc_price(usage, listing.provider).total_price)
    return None


def _is_closed(listing: "PriceCalculation") -> bool:
    if listing.provider.id not in _CLOSED_FAMILIES:
        return False
    open_family = _CLOSED_FAMILIES[listing.provider.id]
    return open_family is None or open_family not in listing.model.id


def _looks_self_hosted(model: str, url: str) -> bool:
    has_ollama_tag = ":" in model
    return has_ollama_tag or url.startswith("http://")
