"""An agent that looks up a customer's orders and selects some. It knows nothing of redraft."""

from pydantic import BaseModel, Field
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

ORDERS = [
    {"number": 101, "customer": "Acme", "due": "2 March", "status": "delivered"},
    {"number": 102, "customer": "Acme", "due": "5 March", "status": "in transit"},
    {"number": 103, "customer": "Acme", "due": "8 March", "status": "packing"},
    {"number": 104, "customer": "Acme", "due": "20 March", "status": "packing"},
    {"number": 201, "customer": "Bolt", "due": "27 February", "status": "held at customs"},
    {"number": 202, "customer": "Bolt", "due": "10 March", "status": "in transit"},
    {"number": 301, "customer": "Cirrus", "due": "1 March", "status": "delivered"},
]


class Selection(BaseModel):
    orders: list[int] = Field(description="The numbers of the selected orders.")
    summary: str = Field(description="One sentence for the customer.")


def orders_of(customer: str) -> list[dict]:
    """All of a customer's orders."""
    return [order for order in ORDERS if order["customer"].lower() == customer.lower()]


def make(model: str, base_url: str, api_key: str) -> Agent:
    """Called afresh for each run."""
    chat = OpenAIChatModel(model, provider=OpenAIProvider(base_url=base_url, api_key=api_key))
    # Over Chat Completions, some models take tools only with their reasoning off.
    return Agent(chat, output_type=Selection, tools=[orders_of], model_settings={"thinking": False})
