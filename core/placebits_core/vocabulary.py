"""The vocabulary tree that turns descriptors into words (Nistér and Stewénius 2006)."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from placebits_core.arrays import Bytes, Floats, Ints, frozen
from placebits_core.description import Description, Model
from placebits_core.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_core.stages import Stage
from placebits_proto import codebook_pb2 as pb

# Followed at each level (Schindler et al. 2007). One path alone often misses the nearest word.
PATHS = 4
SUREST_FEATURES = 160
ALL_BUT_EQUAL = 20_000  # a squared distance at which a feature is sure, however many others are
STEP = 16  # rounding centres to it moves them a quarter as far as a feature lies from its word
FARTHEST = 2**31 - 1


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
        return cls(
            FeatureSettings.from_message(message.features),
            np.frombuffer(message.branches, np.uint8),
            np.frombuffer(zlib.decompress(message.steps), np.int8).reshape(-1, DESCRIPTOR_BYTES),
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
        leaves, distances = _descend(
            frozen(descriptors), frozen(self.centres), self._first_child, paths
        )
        return self._word_of_node[leaves], distances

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


@njit(cache=True)
def squared_distance(descriptors: Bytes, row: int, centres: Bytes, centre: int) -> int:
    # Narrow integers and a fixed length let the compiler take 32 or 64 bytes a step.
    total = np.int32(0)
    for column in range(DESCRIPTOR_BYTES):
        gap = np.int16(np.int16(descriptors[row, column]) - np.int16(centres[centre, column]))
        total = np.int32(total + np.int32(gap) * np.int32(gap))
    return int(total)


@njit(cache=True)
def _descend(
    descriptors: Bytes, centres: Bytes, first_child: Ints, paths: int
) -> tuple[Ints, Ints]:
    leaves, least = np.zeros(len(descriptors), np.int64), np.full(len(descriptors), FARTHEST)
    # The nodes followed at this level and the next, each as distance << 32 | node, nearest first.
    level, below = np.empty(paths + 1, np.int64), np.empty(paths + 1, np.int64)
    for row in range(len(descriptors)):
        level[0], followed = 0, 1
        while followed:
            found = 0
            for path in range(followed):
                node = level[path] & 0xFFFFFFFF
                for child in range(first_child[node], first_child[node + 1]):
                    distance = squared_distance(descriptors, row, centres, child)
                    if first_child[child] < first_child[child + 1]:
                        slot, key = found, distance << 32 | child
                        while slot and below[slot - 1] > key:
                            below[slot], slot = below[slot - 1], slot - 1
                        below[slot], found = key, min(found + 1, paths)
                    elif distance < least[row]:
                        leaves[row], least[row] = child, distance
            level, below, followed = below, level, found
    return leaves, least
