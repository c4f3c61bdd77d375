"""The option of the commands that can run on a cluster."""

from typing import Annotated

from typer import Option

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Use this Dask scheduler's workers, not this machine's cores."),
]
