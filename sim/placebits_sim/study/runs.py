"""The unit of a study: every query, put to one codec of one index in one way.

Runs are plain values, so experiments that need the same one share it. A run is stored under its
repr, so metres are always given as floats.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from placebits_cloud.learn.registry import METHODS
from placebits_cloud.structure.mining import Mining
from placebits_core.geography import DEFAULT_ACCURACY_M
from placebits_sim.evaluation.asking import RegionChoice


@dataclass(frozen=True)
class Recipe:
    """How an index differs from the one that a plain build makes."""

    features: str = "sift"
    sampling: str = "detector"
    foreign_vocabulary: bool = False
    use_labels: bool = True
    regions: int | None = None
    visual_regions: bool = True
    reference_error_m: float = 0.0
    hits_only: bool = False  # each word counts once in a reference
    words: int | None = None  # the most that the vocabulary may have
    mining: Mining = field(default_factory=Mining)
    cloud_share: float = 1  # of each cloud's points, those that are kept

    @property
    def describes_anew(self) -> bool:
        """If not, the references keep the words and vectors that the plain build gave them."""
        plain = Recipe()
        same_features = (self.features, self.sampling) == (plain.features, plain.sampling)
        return self.foreign_vocabulary or bool(self.words) or not same_features


@dataclass(frozen=True)
class Asking:
    """As in the paper, the fix only chooses the region unless `send_position` is set."""

    send_position: bool = False
    gps_noise_m: float = DEFAULT_ACCURACY_M
    region: RegionChoice = RegionChoice.AT_FIX
    alteration: str | None = None  # its name in ALTERATIONS


MAIN, PICTURE_ONLY, WITH_POSITION = Recipe(), Asking(), Asking(send_position=True)


class Run(NamedTuple):
    method: str
    bits: int | None
    recipe: Recipe
    asking: Asking

    @property
    def codec(self) -> str:
        """As a build takes it."""
        return f"{self.method}:{self.bits}" if self.bits else self.method


def run_of(
    method: str, recipe: Recipe = MAIN, asking: Asking = PICTURE_ONLY, bits: int | None = None
) -> Run:
    """Without `bits`, at the method's default budget."""
    return Run(method, bits or METHODS[method].bits, recipe, asking)


class Point(NamedTuple):
    """A run's place in an experiment."""

    run: Run
    variant: str = ""  # which of the codec's lines or bars it is on
    setting: float | None = None  # where it is along that line
    baseline: Run | None = None  # what it is compared with, query by query
    in_3d_only: bool = False  # whether it counts only the queries of landmarks with a point cloud
