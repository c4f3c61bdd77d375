"""The `placebits` command."""

import atexit
import gc
import signal
import sys

import typer

from placebits.cli.add import add
from placebits.cli.build import build
from placebits.cli.calibrate import calibrate
from placebits.cli.demo import demo
from placebits.cli.evaluate import evaluate
from placebits.cli.info import info
from placebits.cli.loadtest import loadtest
from placebits.cli.output import note, show_warnings
from placebits.cli.remove import remove
from placebits.cli.scenarios import scenarios
from placebits.cli.search import search
from placebits.cli.serve import serve
from placebits.cli.simulate import simulate
from placebits.cli.split import split
from placebits.cli.study import study
from placebits.cli.sweep import sweep
from placebits_core.errors import PlacebitsError

GC_THRESHOLDS = (2000, 10, 50)  # the first full collection comes after a million objects

app = typer.Typer(
    help="Landmark search from a phone in a few dozen bits. Start with: placebits demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo,
    split,
    build,
    add,
    remove,
    info,
    search,
    evaluate,
    study,
    simulate,
    sweep,
    scenarios,
    calibrate,
    loadtest,
):
    app.command()(command)
app.add_typer(serve, name="serve")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # tidily, as Ctrl-C
    show_warnings()
    # Looking for garbage among the libraries, as they load and again on exit, would take a
    # quarter of a short command's time.
    gc.set_threshold(*GC_THRESHOLDS)
    atexit.register(gc.freeze)
    try:
        app()
    except PlacebitsError as mistake:
        note(f"Error: {mistake}")
        sys.exit(2)
    except OSError as failure:
        where = f"{failure.filename}: " if failure.filename else ""
        note(f"Error: {where}{failure.strerror or failure}")
        sys.exit(2)
