"""placebits add"""

from typing import TYPE_CHECKING

from placebits.cli.build import Source
from placebits.cli.info import IndexFolder
from placebits.cli.output import AsJson, print_json

if TYPE_CHECKING:
    from placebits_cloud.building.changes import Change


def add(index: IndexFolder, source: Source, as_json: AsJson = False) -> None:
    """Add photos to an index, learning again only the regions that they touch.

    Example: placebits add city.index new-photos.csv
    """
    from placebits_cloud.building.changes import add_photos

    print_change("added", add_photos(index, source), as_json)


def print_change(verb: str, change: "Change", as_json: bool) -> None:
    relearnt, skipped = change.regions_relearnt, change.skipped
    if as_json:
        return print_json({verb: change.photos, "regions_relearnt": relearnt, "skipped": skipped})
    return print(
        f"Photos {verb}: {change.photos:,}. Skipped: {len(skipped):,}. Regions learnt again: "
        f"{len(relearnt)} of {len(change.index.manifest.regions)}, counting the city-wide one."
    )
