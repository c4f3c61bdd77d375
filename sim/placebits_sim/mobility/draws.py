"""Random numbers as a function of seed, phone, purpose and count (SplitMix64; Steele et al. 2014).

A phone's draws are the same however many phones there are and however they are grouped, and
changing one part of a scenario leaves the draws of the others alone.
"""

import math
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from placebits_core.arrays import Floats, Ints
from placebits_sim.scenario.profiles import Gaps

GOLDEN = np.uint64(0x9E3779B97F4A7C15)

Places = NDArray[np.complex128]  # metres east + i × metres north


@dataclass(frozen=True, eq=False)
class Draws:
    """Every result has a row for each phone."""

    seed: int
    phones: Ints

    def uniform(self, purpose: str, count: int = 1, first: int = 0) -> Floats:
        """Strictly between 0 and 1."""
        key = _mixed(_mixed(np.array([self.seed], np.uint64)) + np.uint64(crc32(purpose.encode())))
        keys = _mixed(key + self.phones.astype(np.uint64) * GOLDEN)
        steps = np.arange(first + 1, first + count + 1, dtype=np.uint64) * GOLDEN
        return ((_mixed(keys[:, None] + steps) >> 12).view(np.int64) + 0.5) * 2.0**-52

    def exponential(self, purpose: str, mean: float, count: int = 1, first: int = 0) -> Floats:
        return -mean * np.log(self.uniform(purpose, count, first))

    def gaussian(self, purpose: str, count: int) -> Places:
        """With a standard deviation of 1 on each axis (Box and Muller)."""
        radius = np.sqrt(self.exponential(purpose, 2, count))
        # Single precision makes the sines ten times as quick.
        angle = (2 * np.pi * self.uniform(f"{purpose} angle", count)).astype(np.float32)
        return np.asarray(radius * (np.cos(angle) + 1j * np.sin(angle)), np.complex128)

    def arrivals(self, purpose: str, interval_s: float, until_s: float) -> Floats:
        """A Poisson process, in which every row runs past `until_s`."""
        expected = until_s / interval_s
        count = math.ceil(expected + 4 * math.sqrt(expected)) + 4
        while True:
            times_s = self.exponential(purpose, interval_s, count).cumsum(axis=1)
            if times_s[:, -1].min() >= until_s:
                return times_s
            count *= 2

    def gaps(self, purpose: str, gaps: Gaps, until_s: float) -> tuple[Ints, Floats, Floats]:
        """The row, start and end of each. They may overlap."""
        starts_s = self.arrivals(purpose, gaps.every_s, until_s)
        ends_s = starts_s + self.exponential(f"{purpose} end", gaps.lasting_s, starts_s.shape[1])
        begun = starts_s < until_s
        return np.nonzero(begun)[0], starts_s[begun], ends_s[begun]

    def share_out(self, lengths_s: Floats) -> tuple[Ints, Floats]:
        """A recording for each phone, and how far in it starts: 0 unless another phone has it."""
        chosen = self.phones % len(lengths_s)
        offsets_s = self.uniform("offset")[:, 0] * lengths_s[chosen]
        return chosen, np.where(self.phones < len(lengths_s), 0, offsets_s)


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return bits
