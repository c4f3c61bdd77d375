"""The choices that a phone's owner, or a scenario, makes."""

from dataclasses import dataclass
from enum import StrEnum

from placebits_core.errors import PlacebitsError
from placebits_core.limits import MAX_LAYOUT_BYTES


class DownloadPolicy(StrEnum):
    """When a phone fetches codebooks. Whatever the policy, a query fetches one that it lacks."""

    ON_ENTRY = "on-entry"  # on entering the region, as Ji et al. do
    AT_QUERY = "at-query"
    PREFETCH = "prefetch"  # on entry, and the neighbours' while the radio is up anyway
    AT_START = "at-start"  # all that the cache has room for


@dataclass(frozen=True)
class PhoneSettings:
    codec: str = ""  # empty for the index's default
    policy: DownloadPolicy = DownloadPolicy.ON_ENTRY
    cache_bytes: int = 8_000_000  # of codebooks in memory; the one in use is always kept
    hysteresis_m: float = 0.0  # how far past a border the phone keeps its region
    send_position: bool = True  # False uses the fix only to choose the region
    refine_bytes: int = 0  # how much more it will send when the cloud is unsure
    attempts: int = 3  # at each call
    backoff_s: float = 0.25  # before the second attempt, doubling after each

    def __post_init__(self) -> None:
        if not 0 <= self.refine_bytes <= MAX_LAYOUT_BYTES:
            raise PlacebitsError(f"Refinement can have from 0 to {MAX_LAYOUT_BYTES:,} bytes.")
