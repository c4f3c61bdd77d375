"""What a user can choose about a build, checked before any work starts."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from placebits_cloud.index.manifest import CodecEntry
from placebits_cloud.learn.registry import ALWAYS_BUILT, DEFAULT_METHOD, METHODS, Method, Needs
from placebits_cloud.learn.vocabulary import BRANCHES
from placebits_cloud.structure.mining import Mining
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.vision.features import DESCRIPTORS, FeatureSettings
from placebits_core.vision.sampling import SAMPLERS

MIN_BITS, MAX_BITS = 16, 4096  # the least is a byte of position and a byte of picture
GENERATED = "generated"  # the features of a generated collection, which has no pixels

log = logging.getLogger("placebits")


@dataclass(frozen=True)
class BuildOptions:
    codecs: Sequence[str] = ()  # each NAME or NAME:BITS; the first becomes the default
    features: str = "sift"
    bits: int | None = None
    regions: int | None = None
    vocabulary: Path | None = None  # another index, whose vocabulary to use
    use_labels: bool = True
    seed: int = 0
    sampling: str = "detector"
    words: int | None = None  # the most that the vocabulary may have
    yardsticks: bool = True  # whether the codecs that cost almost nothing are built too
    visual_regions: bool = True  # False draws the regions by position alone
    pattern_order: int = Mining.max_order
    pattern_distance: str = Mining.distance
    colmap: Path | None = None  # a folder of models, to use in place of reconstructing

    def __post_init__(self) -> None:
        if self.regions is not None and self.regions < 1:
            raise PlacebitsError("--regions must be 1 or more.")
        if self.words is not None and (self.words < BRANCHES or self.vocabulary):
            raise PlacebitsError(f"--words must be {BRANCHES} or more, and without --vocabulary.")
        if self.seed < 0:
            raise PlacebitsError("--seed must be 0 or more.")
        if self.sampling not in SAMPLERS:
            raise unknown_name("sampling", self.sampling, SAMPLERS)
        if self.colmap and not self.in_3d:
            raise PlacebitsError("No codec asked for would use --colmap. Add --codec cbop.")
        _ = self.mining, self.in_3d  # which check what they are made from

    @property
    def mining(self) -> Mining:
        return Mining(self.pattern_order, self.pattern_distance.lower())

    @property
    def for_regions(self) -> tuple[object, ...]:
        """The choices that the regions depend on."""
        return self.regions, self.use_labels, self.visual_regions

    @property
    def methods(self) -> list[Method]:
        return [METHODS[entry.method] for entry in self.codec_entries(located=True).values()]

    @property
    def in_3d(self) -> bool:
        return any(method.in_3d for method in self.methods)

    @property
    def needs_vectors(self) -> bool:
        return any(method.needs is Needs.VECTOR for method in self.methods)

    @property
    def is_local(self) -> bool:
        """Whether the features are local ones, not a neural model's."""
        return self.features.lower() in DESCRIPTORS

    @property
    def local_features(self) -> FeatureSettings:
        """What the words are made of. Beside a neural model, that is SIFT."""
        descriptor = self.features.lower() if self.is_local else "sift"
        return FeatureSettings(descriptor=descriptor, sampling=self.sampling)

    def codec_entries(self, located: bool) -> dict[str, CodecEntry]:
        """By the name that users will call each: with its bits only if that tells two apart."""
        asked = list(dict.fromkeys(map(self._entry, self.codecs or [DEFAULT_METHOD])))
        uses = Counter(entry.method for entry in asked)
        entries = {
            entry.method if uses[entry.method] == 1 else f"{entry.method}:{entry.bits}": entry
            for entry in asked
        }
        free = {
            name: self._entry(name)
            for name in ALWAYS_BUILT
            if (located or name != "gps") and not self._lacks_pixels_for(name)
        }
        return entries | free if self.yardsticks else entries

    def warn_of_unused(self) -> None:
        mines = any(method.mines_patterns for method in self.methods)
        if self.mining.max_order != Mining.max_order and not mines:
            log.warning("No codec asked for uses --pattern-order. Add --codec cbop or cbop-2d.")
        if self.mining.distance != Mining.distance and not self.in_3d:
            log.warning("No codec asked for uses --pattern-distance. Add --codec cbop.")

    def for_generated_photos(self) -> Self:
        usual_features = self.is_local and self.local_features == FeatureSettings()
        if not usual_features or self.words or self.vocabulary:
            raise PlacebitsError(
                "Generated photos come with their words and vectors. Leave out --features, "
                "--sampling, --words and --vocabulary."
            )
        options = replace(self, features=GENERATED)
        for name, entry in options.codec_entries(located=True).items():
            if options._lacks_pixels_for(entry.method):
                raise PlacebitsError(f"Codec {name!r} needs pixels, which generated photos lack.")
        return options

    def _lacks_pixels_for(self, name: str) -> bool:
        method = METHODS[name]
        return self.features == GENERATED and (method.in_3d or method.needs is Needs.PIXELS)

    def _entry(self, codec: str) -> CodecEntry:
        name, colon, given = codec.strip().lower().partition(":")
        if name not in METHODS:
            raise unknown_name("codec", name, METHODS)
        bits = METHODS[name].bits
        if bits is None:
            if colon:
                raise PlacebitsError(f"Codec {name!r} takes no budget. Write --codec {name}.")
            return CodecEntry(method=name, bits=None)
        if colon and not given.isdecimal():
            raise PlacebitsError(f"In {codec!r} the bits must be a whole number, as in {name}:48.")
        bits = int(given) if colon else bits if self.bits is None else self.bits
        if not MIN_BITS <= bits <= MAX_BITS:
            raise PlacebitsError(
                f"Codec {name!r} cannot have {bits} bits: its smallest size is {MIN_BITS} and "
                f"its largest {MAX_BITS}."
            )
        return CodecEntry(method=name, bits=bits)
