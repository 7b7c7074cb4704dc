"""From a model's name in a job to an endpoint and a price."""

from contextlib import suppress
from dataclasses import dataclass

from redraft.core.errors import InputError
from redraft.system.settings import OPENAI_URL, Endpoint, Price, Settings

NO_MODEL = (
    "no model is configured. Set OPENAI_API_KEY for OpenAI; or OPENAI_BASE_URL and REDRAFT_MODEL for any compatible "
    "server; or choose the model `local` (--model local) to download and run a small open one here"
)


@dataclass(frozen=True)
class Route:
    name: str
    """As the job names it."""
    model: str
    """As the endpoint names it."""
    endpoint: Endpoint
    key_variable: str = "OPENAI_API_KEY"
    price: Price | None = None
    """Overrides the list price."""

    @property
    def is_default(self) -> bool:
        return self.key_variable == "OPENAI_API_KEY"

    def cost(self, input_tokens: int, output_tokens: int, cached: int = 0, cache_writes: int = 0) -> float | None:
        if price := self.price:
            cached_price = price.input if price.cached is None else price.cached
            return ((input_tokens - cached) * price.input + cached * cached_price + output_tokens * price.output) / 1e6
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=cache_writes,
        )
        # OPENAI_BASE_URL is often a gateway, so there a model that we know by name has its maker's price.
        for url in (self.endpoint.url, None) if self.is_default else (self.endpoint.url,):
            with suppress(LookupError, ValueError):
                return float(genai_prices.calc_price(usage, self.model, provider_api_url=url).total_price)
        return None


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


def route_to(name: str | None, settings: Settings) -> Route:
    """Where a model is served. A local model's address is not known until it has been started."""
    name = name or settings.default_model
    if name is None:
        raise InputError(NO_MODEL)
    price = settings.prices.get(name)
    if is_local(name):
        if not settings.allow_local and name != settings.model:
            raise InputError(f"this worker does not serve '{name}': start it with REDRAFT_ALLOW_LOCAL=1")
        return Route(name, name, Endpoint(url="http://127.0.0.1", small=True), "", price or Price(input=0, output=0))
    prefix, _, model = name.partition(":")
    if model and (endpoint := settings.endpoints.get(prefix.lower())):
        return Route(name, model, endpoint, f"REDRAFT_ENDPOINT_{prefix.upper()}_KEY", price)
    if settings.openai.url == OPENAI_URL and not settings.openai.key:
        raise InputError(
            f"the model '{name}' would go to OpenAI: set OPENAI_API_KEY, or OPENAI_BASE_URL for another server"
        )
    return Route(name, name, settings.openai, price=price)
