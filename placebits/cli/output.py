"""How every command prints: tables for people, or one JSON document for programs."""

import json
import logging
import re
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
        Column(inert(title), justify="left" if number < text else "right", overflow="fold")
        for number, title in enumerate(header)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(inert, row))
    console = Console(markup=False, emoji=False, highlight=False)  # users' names stay text
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def note(message: str) -> None:
    """A remark that is not part of the result."""
    typer.echo(inert(message), err=True)


def show_warnings() -> None:
    """Print the library's warnings as notes."""

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(self.format(record))

    logging.basicConfig(handlers=[Notes()], format="%(message)s")


def inert(text: str) -> str:
    """Text with any control codes in users' names spelt out, so that no terminal acts on them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], text)


def bytes_in_words(count: float) -> str:
    from rich.filesize import decimal

    return decimal(round(count))
