"""Reaching Temporal: the cluster that the SDK's own settings name, or else the embedded server."""

import asyncio
import logging
import pkgutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from temporalio import runtime
from temporalio.client import Client, Interceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import DataConverter
from temporalio.envconfig import ClientConfig

from redraft.core.errors import InputError, RedraftError
from redraft.embedded.temporal import ensure_temporal
from redraft.inputs.modules import load_object
from redraft.system import folders
from redraft.system.settings import Settings, is_temporal_cloud

# The SDK logs each retry with a stack trace, which Python would print in a program that has set up no logging.
logging.getLogger("temporalio").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Connection:
    client: Client
    ui_url: str | None
    is_embedded: bool

    @property
    def cluster(self) -> str:
        """Tells one cluster's copies in the records from another's. The embedded server's port can change."""
        address = self.client.service_client.config.target_host
        return "" if self.is_embedded else f"{address}/{self.client.namespace}"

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
        folders.check_space()
        server = await asyncio.to_thread(ensure_temporal)
        config, ui_url = {"target_host": server.address}, server.ui_url
    elif is_temporal_cloud(config["target_host"]):
        ui_url = ui_url or "https://cloud.temporal.io"
    try:
        client = await Client.connect(
            **config,
            data_converter=_data_converter(settings.data_converter),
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


def _data_converter(name: str | None) -> DataConverter:
    if name is None:
        return pydantic_data_converter
    try:
        found = load_object(name, Path.cwd()) if ".py:" in name else pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"REDRAFT_DATA_CONVERTER cannot be loaded: {error}") from None
    if not isinstance(found, DataConverter):
        raise InputError(
            f"REDRAFT_DATA_CONVERTER should name a DataConverter, and '{name}' is a {type(found).__name__}"
        )
    return found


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
