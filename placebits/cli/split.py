"""placebits split"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from placebits.cli.build import Source
from placebits.cli.output import AsJson, print_json


def split(
    source: Source,
    out: Annotated[Path, Option(metavar="MANIFEST", help="The CSV file to write.")],
    share: Annotated[
        float, Option(help="Of each landmark's photos, to hold out. With 1, all are queries.")
    ] = 0.25,
    seed: Annotated[int, Option(help="For the choice of queries.")] = 0,
    as_json: AsJson = False,
) -> None:
    """List photos in a manifest, with some held out as queries to measure with.

    Example: placebits split photos --out photos.csv
    """
    from placebits_sim.splitting import split_collection

    done = split_collection(source, out, share, seed)
    if as_json:
        return print_json(asdict(done))
    return print(
        f"Wrote {out}. References: {done.references:,}. Queries: {done.queries:,}. "
        f"Landmarks: {done.landmarks:,}. Photos with a position: {done.with_position:,}."
    )
