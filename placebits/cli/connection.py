"""The options of every command that calls a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from placebits_core.rpc.endpoint import Endpoint


def file_option(name: str, help: str) -> Any:
    """An option that names a file, which the environment may give too."""
    variable = "PLACEBITS_" + name.upper().replace("-", "_")
    return Option(f"--{name}", metavar="FILE", envvar=variable, help=help)


Ca = Annotated[Path | None, file_option("ca", "Use TLS, and trust this authority's certificate.")]
Cert = Annotated[Path | None, file_option("cert", "A client certificate to show the server.")]
Key = Annotated[Path | None, file_option("key", "That certificate's private key.")]
TokenFile = Annotated[Path | None, file_option("token-file", "The token. Or set PLACEBITS_TOKEN.")]
Insecure = Annotated[bool, Option("--insecure", help="Use no TLS, even beyond this machine.")]


def endpoint_of(
    address: str,
    ca: Path | None,
    cert: Path | None,
    key: Path | None,
    token_file: Path | None,
    insecure: bool,
) -> "Endpoint":
    from placebits_core.rpc.endpoint import Endpoint
    from placebits_core.rpc.secrets import read_token

    return Endpoint(address, ca, cert, key, read_token(token_file), insecure)
