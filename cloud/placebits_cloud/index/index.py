"""An index opened for reading. Nothing but its manifest is touched until it is needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Self, cast

from placebits_cloud.index.manifest import Manifest, ShardEntry
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store, wire_name
from placebits_core.atlas import CITY_WIDE, Catalog, parse_catalog
from placebits_core.errors import PlacebitsError
from placebits_core.names import name_of
from placebits_core.vision.description import Model
from placebits_core.vision.models import parse_model
from placebits_core.vision.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Index:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        return cls(Path(folder).absolute(), Manifest.read(Path(folder)))

    def with_changes(self, **fields: object) -> Self:
        """The same folder under a changed manifest, which is not yet published."""
        return type(self)(self.folder, self.manifest.model_copy(update=fields))

    @cached_property
    def store(self) -> Store:
        return Store(self.folder)

    @cached_property
    def version(self) -> str:
        """Equal for two indexes exactly when their contents are."""
        return name_of(self.manifest.model_dump_json().encode()).hex()

    @cached_property
    def catalog(self) -> Catalog:
        return parse_catalog(self.store.read(self.manifest.catalog))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return cast(Vocabulary, self.model(self.manifest.vocabulary))

    @cached_property
    def model_files(self) -> dict[bytes, str]:
        """By the name that phones know them by."""
        files = filter(None, [self.manifest.vocabulary, self.manifest.embedder])
        return {wire_name(file): file for file in files}

    def model(self, file: str) -> Model[Any]:
        return parse_model(self.store.read(file))

    def codec(self, name: str | None = None) -> str:
        """The index's own spelling of a codec that it has. Without a name, its default."""
        codecs = self.manifest.codecs
        if not name:
            return next(iter(codecs))
        if name.lower() not in codecs:
            raise PlacebitsError(
                f"The index has no codec {name[:40]!r}. It has: {', '.join(codecs)}. "
                "To add another, build it again with --codec."
            )
        return name.lower()

    def labels(self, region: int | None = None) -> References:
        """A region's references, or else all the index's, without their pictures."""
        entry = self.manifest.everyone if region is None else self.manifest.regions[region]
        return References(self.store.table(entry.labels))

    def references(self, region: int = CITY_WIDE) -> References:
        return self.manifest.regions[region].references(self.store)

    def shard_entry(self, codec: str, region: int) -> ShardEntry:
        return self.manifest.regions[region].shards[codec]

    def codebook_bytes(self, codec: str) -> float:
        """The mean for a region."""
        regions = self.catalog.atlas.regions
        return fmean(self.shard_entry(codec, region).codebook_bytes for region in regions)

    def bootstrap_bytes(self, codec: str) -> int:
        """What a new phone downloads once: the catalog, and the codec's model."""
        once = filter(None, [self.manifest.catalog, self.shard_entry(codec, CITY_WIDE).model])
        return sum(map(self.store.size, once))
