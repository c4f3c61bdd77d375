"""The `placebits` command."""

import sys

import typer

from placebits.cli.output import note
from placebits_core.errors import PlacebitsError

app = typer.Typer(
    help="Landmark search from a phone in a few dozen bits. Start with: placebits demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app()
    except PlacebitsError as mistake:
        note(f"Error: {mistake}")
        sys.exit(2)
    except OSError as failure:
        where = f"{failure.filename}: " if failure.filename else ""
        note(f"Error: {where}{failure.strerror or failure}")
        sys.exit(2)
