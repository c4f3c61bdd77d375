"""placebits serve cloud, and placebits serve edge"""

import json
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from placebits.cli.connection import TokenFile, file_option
from placebits.cli.output import AsJson

if TYPE_CHECKING:
    from placebits_core.rpc.supervisor import Serving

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


Listen = Annotated[str, Option(metavar="HOST:PORT", help="Port 0 takes any free one.")]
Metrics = Annotated[str | None, Option(metavar="HOST:PORT", help="Where Prometheus may scrape.")]
MaxWait = Annotated[
    float, Option(metavar="SECONDS", min=0, help="Refuse work that would queue for longer.")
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


def _announce(as_json: bool, serving: "Serving") -> None:
    """On one line, so that a script can read it while the service runs."""
    words = f"Listening on {serving.address}"
    print(json.dumps(serving._asdict()) if as_json else words, flush=True)
