"""Reaching Temporal: the cluster that the SDK's own settings name, or else the embedded server."""

import asyncio
import logging
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from temporalio import runtime
from temporalio.client import Client, Interceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig

from redraft.core.errors import InputError, RedraftError
from redraft.embedded.temporal import ensure_temporal
from redraft.system.settings import Settings

# The SDK logs each retry with a stack trace, which Python would print in a program that has set up no logging.
logging.getLogger("temporalio").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Connection:
    client: Client
    ui_url: str | None
    is_embedded: bool

    def link(self, id: str) -> str | None:
        """The run's page in the Temporal UI."""
        return self.ui_url and f"{self.ui_url}/namespaces/{self.client.namespace}/workflows/{quote(id, safe='')}"


async def connect(settings: Settings, metrics_address: str | None = None) -> Connection:
    try:
        config = ClientConfig.load_client_connect_config()
    except Exception as error:
        raise InputError(f"the Temporal settings cannot be read: {error}") from None
    ui_url, is_embedded = settings.ui_url, not config.get("target_host")
    if is_embedded:
        if config.get("api_key") or config.get("namespace", "default") != "default":
            raise InputError("a Temporal namespace or API key is set, but no address: set TEMPORAL_ADDRESS too")
        server = await asyncio.to_thread(ensure_temporal)
        config, ui_url = {"target_host": server.address}, server.ui_url
    elif config["target_host"].partition(":")[0].endswith((".tmprl.cloud", ".api.temporal.io")):
        ui_url = ui_url or "https://cloud.temporal.io"
    try:
        client = await Client.connect(
            **config,
            data_converter=pydantic_data_converter,
            runtime=_runtime(metrics_address),
            interceptors=[_tracing()] if settings.traces else [],
        )
    except RuntimeError as error:
        reason = "connection refused" if "onnection refused" in str(error) else settings.redact(str(error))
        raise RedraftError(
            f"cannot reach Temporal at {config['target_host']} ({reason}). "
            "Check TEMPORAL_ADDRESS, or unset it to use the embedded server"
        ) from None
    return Connection(client, ui_url, is_embedded)


@cache
def _runtime(metrics_address: str | None) -> runtime.Runtime:
    # Unless they are forwarded, the logs of the SDK's core go to standard output, which is for the draft.
    forwarding = runtime.LogForwardingConfig(logging.getLogger("temporalio.core"))
    telemetry = runtime.TelemetryConfig(
        logging=runtime.LoggingConfig(runtime.LoggingConfig.default.filter, forwarding),
        metrics=runtime.PrometheusConfig(bind_address=metrics_address) if metrics_address else None,
    )
    try:
        return runtime.Runtime(telemetry=telemetry, worker_heartbeat_interval=None)
    except ValueError as error:
        raise InputError(f"cannot serve metrics at {metrics_address} (REDRAFT_METRICS_ADDRESS): {error}") from None


@cache
def _tracing() -> Interceptor:
    """Spans go to the program's own tracer provider if it has one, and else over OTLP, as the OTEL_ variables say."""
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from temporalio.contrib.opentelemetry import TracingInterceptor
    except ImportError:
        raise InputError("REDRAFT_TRACES needs OpenTelemetry: install redraft with its `otel` extra") from None
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        resource = Resource.create({"service.name": "redraft"}).merge(OTELResourceDetector().detect())
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    return TracingInterceptor()
