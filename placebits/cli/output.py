"""How every command prints: tables for people, or one JSON document for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text: int = 1) -> None:
    """The first `text` columns are set left and the rest, being numbers, right."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(title, justify="left" if number < text else "right", overflow="fold")
        for number, title in enumerate(header)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)  # users' names stay text
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def note(message: str) -> None:
    """A remark that is not part of the result."""
    typer.echo(message, err=True)


def bytes_in_words(count: float) -> str:
    from rich.filesize import decimal

    return decimal(round(count))
