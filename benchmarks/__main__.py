"""Time placebits beside its peers and baselines, and print the figures as Markdown."""

import argparse
import os
import platform
import re
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from benchmarks.rows import Row, line, table
from placebits_core.execution.workers import ONE_THREAD

if TYPE_CHECKING:
    from benchmarks.inputs import Inputs

PARTS = ("phone", "search", "services", "loadtester", "simulator", "commands", "traces")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}.")
    parser.add_argument("--manifest", type=Path, help="Photos in place of the generated city.")
    parser.add_argument("--work", type=Path, help="Keep the inputs here, for later runs.")
    parser.add_argument("--into", type=Path, help="Replace the parts' tables in this page.")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()!r}. Choose from {', '.join(PARTS)}.")
    return given


def conditions(manifest: Path | None) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of "
        f"{processor[1] if processor else platform.machine()}, Python {platform.python_version()}, "
        f"{f'the photos of {manifest.parent.name}' if manifest else 'generated inputs'}."
    )


def paste(page: Path, part: str, figures: str) -> None:
    start, end = f"<!-- {part} -->\n", f"<!-- /{part} -->"
    before, rest = page.read_text().split(start)
    page.write_text(f"{before}{start}{figures}\n{end}{rest.split(end)[1]}")


def report(part: str, inputs: "Inputs", page: Path | None) -> None:
    module, started_s = import_module(f"benchmarks.{part}"), time.monotonic()
    rows: list[Row] = []
    for row in module.rows(inputs):
        rows.append(row)
        print(line(row.cells()), file=sys.stderr)
    print(f"{part} took {time.monotonic() - started_s:.0f} s", file=sys.stderr)
    figures = f"{table(rows)}\n\n{conditions(inputs.given)}"
    print(f"## {module.__doc__.splitlines()[0].rstrip('.')}\n\n{figures}\n", flush=True)
    if page:
        paste(page, part, figures)


def run(given: argparse.Namespace, folder: Path) -> list[str]:
    """The parts that failed. One of them does not cost the others their turn."""
    # Libraries read these as they load. Their idle threads would spin, and count as work.
    os.environ.update(ONE_THREAD, PLACEBITS_CACHE=str(folder / "cache"))
    from benchmarks.inputs import Inputs

    folder.mkdir(parents=True, exist_ok=True)
    inputs, failed = Inputs(folder, given.manifest and given.manifest.resolve()), []
    for part in given.parts or PARTS:
        try:
            report(part, inputs, given.into)
        except Exception:
            traceback.print_exc()
            failed.append(part)
    return failed


if __name__ == "__main__":
    chosen = arguments()
    with TemporaryDirectory() as scratch:
        if unfinished := run(chosen, (chosen.work or Path(scratch)).resolve()):
            sys.exit(f"These parts failed: {', '.join(unfinished)}.")
