"""placebits info"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from placebits.cli.output import AsJson, bytes_in_words, print_json, print_table

if TYPE_CHECKING:
    from placebits_cloud.index.info import IndexInfo

IndexFolder = Annotated[Path, Argument(help="A folder that `placebits build` wrote.")]


def info(index: IndexFolder, as_json: AsJson = False) -> None:
    """Show what an index holds.

    Example: placebits info city.index
    """
    from placebits_cloud.index.index import Index
    from placebits_cloud.index.info import info_of

    figures = info_of(Index.open(index))
    return print_json(asdict(figures)) if as_json else print_info(figures)


def print_info(figures: "IndexInfo") -> None:
    print(
        f"Photos: {figures.photos:,} ({figures.photos_with_position:,} with a position). "
        f"Landmarks: {figures.landmarks:,}. Regions: {figures.regions:,}.\n"
        f"Features: {figures.features}. Words: {figures.words:,}. "
        f"On disk: {bytes_in_words(figures.disk_bytes)}."
    )
    if clouds := figures.point_clouds:
        print(
            f"Landmarks with a point cloud: {clouds.landmarks_in_3d:,}. With 2D patterns only: "
            f"{clouds.landmarks_in_2d:,}. Photos in a cloud: {clouds.photos_in_3d:,}."
        )
    print_table(
        ["Codec", "Budget, bits", "Codebook for a region", "First download"],
        [
            [
                codec.codec,
                str(codec.budget_bits or "none"),
                *map(bytes_in_words, (codec.codebook_bytes, codec.bootstrap_bytes)),
            ]
            for codec in figures.codecs
        ],
    )
