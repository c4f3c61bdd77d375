"""Every method, by name. Nothing else in placebits branches on these names."""

from dataclasses import dataclass
from enum import Enum, auto

from placebits_cloud.learn import (
    boost,
    cbop,
    lda,
    ppca,
    projection,
    quantised_vlad,
    unlearnt,
    word_baselines,
)
from placebits_cloud.learn.lesson import Learner
from placebits_core.extras import has_extra


class Needs(Enum):
    """What the phone makes of a photo before the codebook sees it."""

    NOTHING = auto()
    PIXELS = auto()  # which the codebook works on by itself
    WORDS = auto()
    VECTOR = auto()


@dataclass(frozen=True)
class Method:
    learn: Learner
    needs: Needs
    bits: int | None = 48  # the default budget; None if no budget binds it
    cells_per_sigma: float = 1.5  # rounding a fix this finely adds 4% to its variance; 0 sends none
    rehearse: Learner | None = None  # stands in when calibrating, for which no pixels are kept
    in_3d: bool = False  # whether it learns from point clouds, which take the extra `sfm`
    mines_patterns: bool = False

    @property
    def rehearsed(self) -> Learner:
        return self.rehearse or self.learn


METHODS = {
    "projection": Method(projection.learn, Needs.VECTOR),
    "boost": Method(boost.learn, Needs.WORDS),
    "rspca": Method(ppca.ranking_sensitive, Needs.WORDS),
    "cbop": Method(cbop.in_3d, Needs.WORDS, 128, in_3d=True, mines_patterns=True),
    "cbop-2d": Method(cbop.in_2d, Needs.WORDS, 128, mines_patterns=True),
    "boost-patterns": Method(
        boost.with_patterns, Needs.WORDS, 128, in_3d=True, mines_patterns=True
    ),
    "lda": Method(lda.learn, Needs.WORDS),
    "ppca": Method(ppca.plain, Needs.WORDS),
    "boost-unranked": Method(word_baselines.boost_unranked, Needs.WORDS),
    "idf": Method(word_baselines.by_idf, Needs.WORDS),
    "geo-idf": Method(word_baselines.by_geo_idf, Needs.WORDS),
    "vlad": Method(quantised_vlad.learn, Needs.VECTOR, 512),
    "bow": Method(unlearnt.bag_of_words, Needs.WORDS, None),
    "descriptors": Method(
        unlearnt.local_features, Needs.PIXELS, None, rehearse=unlearnt.tree_histogram
    ),
    "thc": Method(unlearnt.tree_histogram, Needs.WORDS, None),
    "jpeg": Method(unlearnt.whole_photo, Needs.PIXELS, None, rehearse=unlearnt.tree_histogram),
    "gps": Method(unlearnt.no_photo, Needs.NOTHING, None, cells_per_sigma=10),
    "region-only": Method(unlearnt.no_photo, Needs.NOTHING, None, cells_per_sigma=0),
}
DEFAULT_METHOD = "projection"
ALWAYS_BUILT = ("thc", "jpeg", "gps", "region-only")  # the yardsticks, which cost almost nothing


def installed_methods() -> dict[str, Method]:
    """Those that can be built with the extras at hand."""
    return {
        name: method for name, method in METHODS.items() if has_extra("sfm") or not method.in_3d
    }
