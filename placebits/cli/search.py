"""placebits search"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from placebits.cli.connection import Ca, Cert, Insecure, Key, TokenFile, endpoint_of
from placebits.cli.output import AsJson, print_json, print_table
from placebits_core.errors import PlacebitsError
from placebits_core.limits import MAX_TOP

if TYPE_CHECKING:
    from placebits_core.geography import Fix
    from placebits_core.rpc.endpoint import Endpoint
    from placebits_edge.identification import Identification
    from placebits_edge.settings import PhoneSettings

NoPosition = Annotated[
    bool, Option("--no-position", help="Use the fix only to choose the region, and never send it.")
]
Refine = Annotated[
    int,
    Option(
        metavar="BYTES",
        min=0,
        max=10**6,
        help="Send up to this much more when the cloud is unsure.",
    ),
]


def search(
    index: Annotated[str, Argument(help="An index's folder, or a service's HOST:PORT.")],
    photo: Annotated[Path, Argument(help="JPEG, HEIC, PNG, WebP or TIFF.")],
    at: Annotated[
        str | None,
        Option(metavar="LAT,LON[,METRES]", help="Where it was taken. By default, from its EXIF."),
    ] = None,
    codec: Annotated[str, Option(metavar="NAME", help="By default, the index's first.")] = "",
    top: Annotated[int, Option(min=1, max=MAX_TOP, help="How many matches.")] = 3,
    no_position: NoPosition = False,
    refine: Refine = 0,
    edge: Annotated[
        bool, Option("--edge", help="The service is an edge: send it the whole photo.")
    ] = False,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    token_file: TokenFile = None,
    insecure: Insecure = False,
    as_json: AsJson = False,
) -> None:
    """Find the landmark in a photo.

    Example: placebits search city.index photo.jpg --at 45.7517,21.2248
    """
    from placebits.searching import names_a_service
    from placebits_edge.settings import PhoneSettings

    settings = PhoneSettings(codec, send_position=not no_position, refine_bytes=refine)
    fix = _fix(at) if at else None
    if edge or names_a_service(index):
        server = endpoint_of(index, ca, cert, key, token_file, insecure)
        found = _ask(server, edge, settings, photo, fix, top)
    else:
        from placebits.local import LocalClient

        found = LocalClient(index, settings).identify(photo, fix, top)
    if as_json:
        document = asdict(found)
        for match in document["matches"]:
            del match["thumbnail"]
        return print_json(document)
    return _print(found)


def _ask(
    server: "Endpoint",
    edge: bool,
    settings: "PhoneSettings",
    photo: Path,
    fix: "Fix | None",
    top: int,
) -> "Identification":
    """An edge is sent the pixels, so only one on this machine is used without being named."""
    from placebits_edge.client import Client
    from placebits_edge.edge_client import identify_at_edge
    from placebits_edge.link import OtherServiceError

    if not edge:
        try:
            with Client(server, settings) as client:
                return client.identify(photo, fix, top)
        except OtherServiceError as mismatch:
            if not server.is_loopback:
                raise PlacebitsError(f"{mismatch} If it is an edge, pass --edge.") from None
    if settings != type(settings)():
        raise PlacebitsError(
            "For an edge, give --codec, --no-position and --refine to `serve edge`."
        )
    return identify_at_edge(server, photo, fix, top)


def _fix(text: str) -> "Fix":
    from placebits_core.geography import Fix

    try:
        return Fix(*map(float, text.replace(",", " ").split()))
    except (TypeError, ValueError):
        raise PlacebitsError(
            f"--at {text!r} is not a position. Write latitude and longitude in degrees, with "
            "decimal points, as in --at 45.7517,21.2248"
        ) from None


def _print(found: "Identification") -> None:
    if not found.matches:
        return print("No match: the photo has no features.")
    verdict = "Unknown: probably nothing in the index. The nearest" if found.unknown else "Matches"
    print(f"{verdict}, from a query of {found.bits:,} bits:")
    rows = [
        [
            match.landmark or "",
            match.photo,
            "" if match.lat is None else f"{match.lat:.6f}, {match.lon:.6f}",
            f"{match.probability:.1%}",
        ]
        for match in found.matches
    ]
    return print_table(["Landmark", "Photo", "Position", "Probability"], rows, text=2)
