"""From a model's name in a job to an endpoint and a price."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from redraft.activities.providers import prices
from redraft.core.errors import InputError
from redraft.system.settings import OPENAI_URL, Endpoint, Price, Settings

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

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
        listing = self._listing
        return prices.list_price(listing, input_tokens, output_tokens, cached, cache_writes) if listing else None

    def rough_input_cost(self, tokens: int) -> float:
        """A quick estimate, which is 0 if the price is unknown."""
        if self.price:
            return tokens * self.price.input / 1e6
        listing = self._listing
        return tokens * prices.input_rate(listing) if listing else 0

    @property
    def _listing(self) -> "PriceCalculation | None":
        return prices.find_listing(self.model, self.endpoint.url, may_be_gateway=self.is_default)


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
