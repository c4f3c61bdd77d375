"""placebits remove"""

from typing import Annotated

from typer import Argument

from placebits.cli.add import print_change
from placebits.cli.info import IndexFolder
from placebits.cli.output import AsJson


def remove(
    index: IndexFolder,
    names: Annotated[
        list[str], Argument(metavar="PHOTO_OR_LANDMARK...", help="Spelt as `search` prints them.")
    ],
    as_json: AsJson = False,
) -> None:
    """Take photos or whole landmarks out of an index.

    Example: placebits remove city.index "Old Mill" bridge/0042.jpg
    """
    from placebits_cloud.building.changes import remove_photos

    print_change("removed", remove_photos(index, names), as_json)
