"""A span for each model call, in OpenTelemetry's GenAI conventions. It holds no prompt, reply or error text."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from redraft.activities.durable import Meter
from redraft.activities.providers.routes import Route
from redraft.system.settings import Settings


@contextmanager
def chat_span(settings: Settings, route: Route, meter: Meter) -> Iterator[None]:
    if not settings.traces:
        yield
        return
    from opentelemetry import trace

    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",  # The conventions name the API that is spoken, not who serves it.
        "gen_ai.request.model": route.model,
        "server.address": urlsplit(route.endpoint.url).hostname or "",
    }
    before = meter.usage
    with trace.get_tracer("redraft").start_as_current_span(
        f"chat {route.model}",
        kind=trace.SpanKind.CLIENT,
        attributes=attributes,
        record_exception=False,  # A provider's error can echo the key.
        set_status_on_exception=False,
    ) as span:
        try:
            yield
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise
        finally:
            if meter.usage.input_tokens > before.input_tokens:
                span.set_attribute("gen_ai.usage.input_tokens", meter.usage.input_tokens - before.input_tokens)
                span.set_attribute("gen_ai.usage.output_tokens", meter.usage.output_tokens - before.output_tokens)
