"""What came of each item on an agenda, packed as it happens and read back as NumPy columns."""

from struct import Struct

import numpy as np

from placebits_sim.mobility.agenda import returnable_zeros
from placebits_sim.simulation.meter import Meter
from placebits_sim.simulation.results import FAILURES, STAGES

NOT_BEGUN, CUT_SHORT, COMPLETED = range(3)
FAILED = {reason: code for code, reason in enumerate(FAILURES, COMPLETED + 1)}

ENTRY = np.dtype(
    [
        ("outcome", "B"),
        ("region", "i"),
        ("verdict", "i"),
        ("bits", "i"),
        ("start_s", "d"),
        ("end_s", "d"),
        ("idle_from_s", "f"),  # when the radio's tails will end
        ("spent_j", "d"),  # before it began, the steady drain apart
        ("uplink_bytes", "I"),
        ("downlink_bytes", "I"),
        *((f"{stage}_s", "f") for stage in STAGES),
    ]
)
_ENTRY = Struct("=" + "".join(ENTRY[name].char for name in ENTRY.names or ()))
_pack_into, _SIZE = _ENTRY.pack_into, _ENTRY.size


class Logbook:
    def __init__(self, items: int) -> None:
        self.entries = returnable_zeros(items, ENTRY)
        self._pages = self.entries.data.cast("B")

    def write(
        self,
        item: int,
        outcome: int,
        region: int,
        verdict: int,
        bits: int,
        opening: tuple[float, float, list[int]],
        meter: Meter,
    ) -> None:
        """`opening` is the meter's time, joules, and bytes up and down as the item began."""
        start_s, spent_j, (sent, received) = opening
        up, down = meter.traffic
        _pack_into(
            self._pages,
            item * _SIZE,
            outcome,
            region,
            verdict,
            bits,
            start_s,
            meter.now_s,
            meter.modem.idle_from_s,
            spent_j,
            up - sent,
            down - received,
            *meter.seconds,
        )
