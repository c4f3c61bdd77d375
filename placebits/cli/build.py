"""placebits build"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from placebits.cli.cluster import Scheduler
from placebits.cli.info import print_info
from placebits.cli.output import AsJson, print_json

Source = Annotated[
    Path,
    Argument(help="A folder of photos with a sub-folder for each landmark, or a CSV manifest."),
]


def build(
    source: Source,
    out: Annotated[Path, Option(metavar="INDEX", help="The folder to write the index in.")],
    codec: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:BITS]", help="A codec to learn. Repeat it; the first is the default."
        ),
    ] = None,
    features: Annotated[
        str, Option(metavar="NAME", help="sift, chog, dinov2, or the path of an ONNX image model.")
    ] = "sift",
    sampling: Annotated[
        str,
        Option(metavar="NAME", help="Where local features are taken: detector, random or dense."),
    ] = "detector",
    bits: Annotated[
        int | None, Option(help="The budget for a query, position included.  [default: 48]")
    ] = None,
    regions: Annotated[int | None, Option(help="How many. By default it follows the data.")] = None,
    vocabulary: Annotated[
        Path | None, Option(metavar="OTHER_INDEX", help="Use that index's vocabulary.")
    ] = None,
    words: Annotated[
        int | None, Option(help="Prune the vocabulary to this many, for a smaller download.")
    ] = None,
    colmap: Annotated[
        Path | None, Option(metavar="FOLDER", help="COLMAP models, for cbop to use as its clouds.")
    ] = None,
    pattern_order: Annotated[int, Option(help="The most words in one of cbop's patterns.")] = 4,
    pattern_distance: Annotated[
        str, Option(metavar="NAME", help="Between a cloud's points: gravity or euclidean.")
    ] = "gravity",
    no_labels: Annotated[
        bool, Option("--no-labels", help="Learn without the landmark labels, as the papers do.")
    ] = False,
    seed: Annotated[int, Option(help="The same photos and seed give the same index.")] = 0,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Learn an index from reference photos.

    Example: placebits build photos.csv --out city.index
    """
    from placebits_cloud.building.build import build_index
    from placebits_cloud.building.options import BuildOptions
    from placebits_cloud.index.info import info_of
    from placebits_core.execution.parallel import on_cluster

    options = BuildOptions(
        codec or (),
        features,
        bits,
        regions,
        vocabulary,
        not no_labels,
        seed,
        sampling,
        words,
        pattern_order=pattern_order,
        pattern_distance=pattern_distance,
        colmap=colmap,
    )
    with on_cluster(scheduler, out):
        built = build_index(source, out, options)
    if as_json:
        return print_json(asdict(info_of(built.index)) | {"skipped": built.skipped})
    print(
        f"Built {out}."
        + (f" Unreadable photos skipped: {len(built.skipped)}." if built.skipped else "")
    )
    return print_info(info_of(built.index))
