"""The one file of an index that changes. Replacing it is what publishes a new index.

A copy is kept among the files that are named by their content, so that an alteration shows. It
could not be a checksum in the manifest itself, which servers not yet upgraded would refuse.
"""

import json
import re
from collections.abc import Iterator
from operator import not_
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from placebits_cloud.index.references import References
from placebits_cloud.index.store import FILE_NAME, DamagedIndexError, Store, file_name
from placebits_cloud.search.rule import Rule
from placebits_cloud.structure.mining import Mining
from placebits_core.atlas import CITY_WIDE
from placebits_core.errors import PlacebitsError
from placebits_core.files import flush_to_disk, write_atomically

FORMAT = 2
MANIFEST, COPY_SUFFIX = "manifest.json", ".json"

File = Annotated[str, StringConstraints(pattern=f"^{FILE_NAME}$")]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class CodecEntry(Entry):
    method: str
    bits: int | None  # the budget, for a method that takes one
    rule: Rule = Rule()


class ShardEntry(Entry):
    """One region under one codec."""

    codebook: File
    codebook_bytes: int
    postings: File
    model: File | None  # what the phone needs beside the codebook


class RegionEntry(Entry):
    photos: int  # the margin's included
    labels: File
    pictures: File
    shards: dict[str, ShardEntry] = {}

    def references(self, store: Store) -> References:
        return References(store.table(self.labels).hstack(store.table(self.pictures)))


class RollEntry(Entry):
    """All the photos, for an index whose city-wide region holds only a sample."""

    photos: int
    labels: File


class Manifest(Entry):
    format: Literal[1, 2] = 1
    seed: int
    use_labels: bool
    features: str
    catalog: File
    vocabulary: File
    embedder: File | None
    idf: File
    codecs: dict[str, CodecEntry]  # the default first
    mining: Mining = Field(Mining(), exclude_if=lambda mining: mining == Mining())
    surveyed: bool = Field(False, exclude_if=not_)  # whether the pictures have sightings
    regions: list[RegionEntry] = []  # by number
    roll: RollEntry | None = Field(None, exclude_if=not_)  # since format 2

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise PlacebitsError(f"{folder} is not an index. Make one with `placebits build`.")
        try:
            document = json.loads(text := path.read_bytes())
            if document["format"] > FORMAT:
                raise PlacebitsError(
                    f"{folder} has index format {document['format']}, and this release reads up "
                    f"to {FORMAT}. Upgrade placebits."
                )
            manifest = cls.model_validate(document)
            files = set(manifest.files())
        except (ValueError, LookupError, TypeError, RecursionError):
            raise DamagedIndexError(path, "is not a manifest") from None
        # Read again, since a writer may have just replaced it, and its copy.
        if _was_altered(Store(folder), text, files) and path.read_bytes() == text:
            raise DamagedIndexError(path, "was altered")
        return manifest

    def publish(self, folder: Path) -> None:
        store, text = Store(folder), self.model_dump_json(indent=1).encode()
        files = {*self.files(), store.put(_unspaced(text), COPY_SUFFIX)}
        store.flush(files)
        write_atomically(folder / MANIFEST, text)
        flush_to_disk(folder / MANIFEST)
        store.keep_only(files)

    def holding(self, regions: list[RegionEntry], roll: RollEntry | None) -> Self:
        """In the oldest format that can, so that a server not yet upgraded still opens it."""
        return self.model_copy(
            update={"regions": regions, "roll": roll, "format": 2 if roll else 1}
        )

    @property
    def everyone(self) -> RegionEntry | RollEntry:
        return self.roll or self.regions[CITY_WIDE]

    def files(self) -> Iterator[str]:
        yield from filter(None, [self.catalog, self.vocabulary, self.embedder, self.idf])
        yield self.everyone.labels
        for region in self.regions:
            yield from (region.labels, region.pictures)
            for shard in region.shards.values():
                yield from (shard.codebook, shard.postings)


def _was_altered(store: Store, text: bytes, files: set[str]) -> bool:
    """The first release kept no copy, and an index may be copied over another. So a manifest
    that has none counts as altered only if another's copy names all of its files."""
    copies = store.listed(COPY_SUFFIX)
    return file_name(_unspaced(text), COPY_SUFFIX) not in copies and any(
        files.issubset(re.findall(FILE_NAME, store.read(copy).decode()))
        for copy in filter(store.is_whole, copies)
    )


def _unspaced(text: bytes) -> bytes:
    """The same whatever line ends or indentation a tool has given it."""
    return json.dumps(json.loads(text)).encode()
