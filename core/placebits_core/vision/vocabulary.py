"""The vocabulary tree that turns descriptors into words (Nistér and Stewénius 2006)."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import uintp

from placebits_core.arrays import Bytes, Floats, Ints, frozen
from placebits_core.compiling.jit import jit
from placebits_core.compiling.prefetch import LINE_BYTES, prefetch_address
from placebits_core.downloads import require
from placebits_core.stages import Stage
from placebits_core.vision.description import Description, Model
from placebits_core.vision.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_proto import codebook_pb2 as pb

# Followed at each level (Schindler et al. 2007). One path alone often misses the nearest word.
PATHS = 4
SUREST_FEATURES = 160
ALL_BUT_EQUAL = 20_000  # a squared distance at which a feature is sure, however many others are
STEP = 16  # rounding centres to it moves them a quarter as far as a feature lies from its word
FARTHEST = 2**31 - 1
MAX_BRANCHES = 255
NODE, NO_KEY = 2**32 - 1, 2**63 - 1


class Words(NamedTuple):
    """A photo's features as words, those nearest their word's centre first."""

    ids: Ints
    places: Floats  # x and y, as shares of the photo's longer side
    sure: int = SUREST_FEATURES  # how many of them are near enough to be more than chance


@dataclass(frozen=True, eq=False)
class Vocabulary(Model[Words]):
    features: FeatureSettings
    branches: Bytes  # each node's number of children, in breadth-first order
    steps: Ints  # from its parent's centre to its own; they deflate to a quarter of the centres
    strongest_features: int = 1000  # more would double a histogram's bits for little gain

    stages = (Stage.EXTRACT, Stage.QUANTISE)

    @classmethod
    def from_message(cls, message: pb.VocabularyTree) -> Self:
        branches = np.frombuffer(message.branches, np.uint8)
        # Compiled loops walk the tree unchecked, so every child must be a node with a centre.
        require(branches.sum() + 1 == len(branches) and branches[0], "branches")
        steps = zlib.decompressobj().decompress(message.steps, len(branches) * DESCRIPTOR_BYTES)
        return cls(
            FeatureSettings.from_message(message.features),
            branches,
            np.frombuffer(steps, np.int8).reshape(len(branches), DESCRIPTOR_BYTES),
            message.strongest_features,
        )

    def to_bytes(self) -> bytes:
        tree = pb.VocabularyTree(
            features=self.features.to_message(),
            branches=self.branches.tobytes(),
            steps=_deflated(self.steps.tobytes()),
            strongest_features=self.strongest_features,
        )
        return pb.Model(vocabulary=tree).SerializeToString()

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.branches == 0))

    @cached_property
    def centres(self) -> Bytes:
        centres = np.zeros(self.steps.shape, np.uint8)
        for level, parents in _levels(self.branches):
            centres[level] = _stepped(centres[parents], self.steps[level])
        return centres

    def describe(self, photo: Description) -> Words:
        keypoints, descriptors = photo.features(self.features)
        ids, distances = self.quantise(descriptors[: self.strongest_features])
        surest = np.argsort(distances, kind="stable")
        sure = max(SUREST_FEATURES, int(np.count_nonzero(distances < ALL_BUT_EQUAL)))
        return Words(ids[surest], keypoints[surest, :2], sure)

    def quantise(self, descriptors: Bytes, paths: int = PATHS) -> tuple[Ints, Ints]:
        """Each descriptor's word, and its squared distance from that word's centre."""
        keys = _descend(frozen(descriptors), frozen(self.centres), self._first_child, paths)
        return self._word_of_node[keys & NODE], keys >> 32

    @cached_property
    def _first_child(self) -> Ints:
        return np.cumulative_sum(self.branches, dtype=np.int64, include_initial=True) + 1

    @cached_property
    def _word_of_node(self) -> Ints:
        return np.cumsum(self.branches == 0, dtype=np.int32) - 1


def steps_of(centres: Bytes, branches: Bytes) -> Ints:
    """Difference coding (Ji et al. 2014, V-E). Each step starts from where the parent's ended, so
    that rounding errors do not add up."""
    steps, reached = np.zeros(centres.shape, np.int8), np.zeros_like(centres)
    for level, parents in _levels(branches):
        steps[level] = np.rint(
            np.subtract(centres[level], reached[parents], dtype=np.float32) / STEP
        )
        reached[level] = _stepped(reached[parents], steps[level])
    return steps


def _levels(branches: Bytes) -> Iterator[tuple[slice, Ints]]:
    """The nodes of each level below the root, and their parents."""
    start, end = 0, 1
    while len(parents := np.repeat(np.arange(start, end), branches[start:end])):
        start, end = end, end + len(parents)
        yield slice(start, end), parents


def _stepped(centres: Bytes, steps: Ints) -> Bytes:
    moved: Bytes = np.clip(centres + steps.astype(np.int16) * STEP, 0, 255).astype(np.uint8)
    return moved


def _deflated(data: bytes) -> bytes:
    # Steps hold no repeats worth searching for, and Huffman coding alone is ten times as quick.
    deflater = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return deflater.compress(data) + deflater.flush()


@jit()
def squared_distance(descriptors: Bytes, row: int, centres: Bytes, centre: int) -> int:
    # Narrow integers and a fixed length let the compiler take 32 or 64 bytes a step.
    total = np.int32(0)
    for column in range(DESCRIPTOR_BYTES):
        ours, theirs = descriptors[uintp(row), column], centres[uintp(centre), column]
        gap = np.int16(np.int16(ours) - np.int16(theirs))
        total = np.int32(total + np.int32(gap) * np.int32(gap))
    return int(np.int64(total))


@jit(nogil=True)
def _descend(descriptors: Bytes, centres: Bytes, first_child: Ints, paths: int) -> Ints:
    """The key of each one's nearest leaf. A key is distance << 32 | node, so keys sort by distance.

    Waiting for centres to come from memory would take most of the time. So all descriptors go
    down a level together, and the next one's centres are fetched while this one's are compared.
    """
    nearest = np.full(len(descriptors), NO_KEY)
    followed = np.full((len(descriptors) + 1, paths), NO_KEY)
    followed[:-1, 0] = 0
    keys, deeper = np.empty(paths * MAX_BRANCHES, np.int64), True
    while deeper:
        deeper = False
        for row in range(len(descriptors)):
            count = 0
            for path in range(paths):
                for child in range(*_children(followed[row + 1, path], first_child)):
                    last_byte = centres.ctypes.data + (child + 1) * DESCRIPTOR_BYTES - 1
                    prefetch_address(last_byte - LINE_BYTES)
                    prefetch_address(last_byte)
                for child in range(*_children(followed[row, path], first_child)):
                    keys[count] = squared_distance(descriptors, row, centres, child) << 32 | child
                    count += 1
            # Selecting with min, not sorting, leaves the processor no branch to guess wrongly.
            best, last = nearest[row], -1
            for place in range(count):
                key, (start, end) = keys[place], _children(keys[place], first_child)
                best = min(best, key if start == end else NO_KEY)
                keys[place] = NO_KEY if start == end else key
            for path in range(paths):
                least = NO_KEY
                for place in range(count):
                    least = min(least, keys[place] if keys[place] > last else NO_KEY)
                followed[row, path] = last = least
            nearest[row] = best
            deeper |= followed[row, 0] != NO_KEY
    return nearest


@jit()
def _children(key: int, first_child: Ints) -> tuple[int, int]:
    if key == NO_KEY:
        return 0, 0
    return first_child[uintp(key & NODE)], first_child[uintp((key & NODE) + 1)]
