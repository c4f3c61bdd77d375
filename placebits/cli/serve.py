"""placebits serve cloud, and placebits serve edge"""

import json
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer

from placebits.cli.connection import TokenFile, file_option
from placebits.cli.output import AsJson
from placebits.cli.search import NoPosition, Refine

if TYPE_CHECKING:
    from placebits_core.rpc.supervisor import Serving

CLOUD_TOKEN = "PLACEBITS_CLOUD_TOKEN"
LONGEST_WAIT_S = 3600

serve = Typer(
    help="Run a gRPC service.\n\nExample: placebits serve cloud city.index",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def _wait(seconds: float) -> float:
    if not 0 <= seconds <= LONGEST_WAIT_S:  # typer's own range lets NaN through
        raise BadParameter(f"Give 0 to {LONGEST_WAIT_S:,} seconds.")
    return seconds


Listen = Annotated[str, Option(metavar="HOST:PORT", help="Port 0 takes any free one.")]
Metrics = Annotated[str | None, Option(metavar="HOST:PORT", help="Where Prometheus may scrape.")]
MaxWait = Annotated[
    float,
    Option(metavar="SECONDS", callback=_wait, help="Refuse work that would queue for longer."),
]
LogLevel = Annotated[Level, Option(case_sensitive=False, help="debug adds each failed call.")]
TlsCert = Annotated[Path | None, file_option("tls-cert", "Use TLS, with this certificate chain.")]
TlsKey = Annotated[Path | None, file_option("tls-key", "That certificate's private key.")]
ClientCa = Annotated[
    Path | None, file_option("client-ca", "Let in only callers whose certificate this signed.")
]
Unguarded = Annotated[
    bool, Option("--insecure", help="Listen beyond this machine without TLS or a check of callers.")
]


@serve.command()
def cloud(
    index: Annotated[Path, Argument(help="An index's folder. A rebuilt one is taken up live.")],
    listen: Listen = "127.0.0.1:50051",
    workers: Annotated[
        int | None, Option(min=1, max=256, help="Processes. By default, one for each core.")
    ] = None,
    metrics: Metrics = None,
    max_wait: MaxWait = 0.5,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    client_ca: ClientCa = None,
    token_file: TokenFile = None,
    insecure: Unguarded = False,
    log_level: LogLevel = Level.INFO,
    as_json: AsJson = False,
) -> None:
    """Answer phones' queries from an index.

    Example: placebits serve cloud city.index --listen 127.0.0.1:50051 --workers 2
    """
    from loky import cpu_count

    from placebits_cloud.service.service import CloudService
    from placebits_core.rpc import supervisor
    from placebits_core.rpc.listener import Listener
    from placebits_core.rpc.secrets import read_token

    listener = Listener(listen, tls_cert, tls_key, client_ca, read_token(token_file), insecure)
    service, announce = CloudService(index, max_wait), partial(_announce, as_json)
    supervisor.serve(service, listener, workers or cpu_count(), metrics, log_level, announce)


@serve.command()
def edge(
    cloud: Annotated[str, Option(metavar="HOST:PORT", help="The cloud service.")],
    listen: Listen = "127.0.0.1:50052",
    codec: Annotated[str, Option(metavar="NAME", help="By default, the index's first.")] = "",
    no_position: NoPosition = False,
    refine: Refine = 0,
    cache: Annotated[Path | None, Option(metavar="DIR", help="Where to keep downloads.")] = None,
    cache_mb: Annotated[int, Option(min=0, help="The most that they may take.")] = 500,
    region_header: Annotated[
        bool, Option("--region-header", help="Name the region in a header, for a balancer.")
    ] = False,
    metrics: Metrics = None,
    max_wait: MaxWait = 5.0,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    client_ca: ClientCa = None,
    token_file: TokenFile = None,
    insecure: Unguarded = False,
    cloud_ca: Annotated[Path | None, file_option("cloud-ca", "The cloud's authority.")] = None,
    cloud_cert: Annotated[Path | None, file_option("cloud-cert", "To show the cloud.")] = None,
    cloud_key: Annotated[Path | None, file_option("cloud-key", "Its private key.")] = None,
    cloud_token_file: Annotated[
        Path | None, file_option("cloud-token-file", f"The cloud's token. Or set {CLOUD_TOKEN}.")
    ] = None,
    cloud_insecure: Annotated[
        bool, Option("--cloud-insecure", help="Reach a cloud beyond this machine without TLS.")
    ] = False,
    log_level: LogLevel = Level.INFO,
    as_json: AsJson = False,
) -> None:
    """Take photos from callers, encode them here, and ask a cloud.

    Example: placebits serve edge --cloud 127.0.0.1:50051
    """
    from placebits_core.rpc import supervisor
    from placebits_core.rpc.endpoint import Endpoint
    from placebits_core.rpc.listener import Listener
    from placebits_core.rpc.secrets import read_token
    from placebits_edge.service.service import EdgeService
    from placebits_edge.settings import PhoneSettings

    listener = Listener(listen, tls_cert, tls_key, client_ca, read_token(token_file), insecure)
    cloud_token = read_token(cloud_token_file, CLOUD_TOKEN)
    endpoint = Endpoint(cloud, cloud_ca, cloud_cert, cloud_key, cloud_token, cloud_insecure)
    phone = PhoneSettings(codec, send_position=not no_position, refine_bytes=refine)
    service = EdgeService(endpoint, phone, cache, cache_mb * 10**6, max_wait, region_header)
    supervisor.serve(service, listener, 1, metrics, log_level, partial(_announce, as_json))


def _announce(as_json: bool, serving: "Serving") -> None:
    """On one line, so that a script can read it while the service runs."""
    words = f"Listening on {serving.address}"
    print(json.dumps(serving._asdict()) if as_json else words, flush=True)
