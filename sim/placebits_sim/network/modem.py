"""The radio's states and their energy: 3G's RRC machine, of which LTE and Wi-Fi use a part.

Nothing is scheduled. The state at any time follows from when the two tails end, and their energy
is added up when the radio is next used. Powers are counted above the idle one, which runs always.
"""

import math

from placebits_sim.scenario.profiles import Promotion, Radio

CPU, CAMERA, TRANSFER, PROMOTION, TAIL = range(5)  # places in a phone's list of joules
MEGABITS_A_BYTE = 8e-6


class RadioModel:
    """A profile's figures, laid out for speed and shared by a fleet."""

    def __init__(self, radio: Radio) -> None:
        self.profile, self.fach, self.tail_s = radio, radio.fach, radio.tail_s
        self.active_w = self.above_idle(radio.active_w)
        self.tail_w = self.above_idle(
            radio.active_w if radio.tail_power_w is None else radio.tail_power_w
        )
        self.fach_w = self.above_idle(radio.fach.power_w) if radio.fach else 0.0
        self.fach_tail_s = radio.fach.tail_s if radio.fach else 0.0
        self.tails_j = self.tail_w * self.tail_s + self.fach_w * self.fach_tail_s
        self.byte_j = radio.up_per_mbps_w * MEGABITS_A_BYTE, radio.down_per_mbps_w * MEGABITS_A_BYTE

    def above_idle(self, power_w: float) -> float:
        return max(power_w - self.profile.idle_w, 0.0)


class Modem:
    __slots__ = (
        "_buffers",
        "_joules",
        "_model",
        "_settled_s",
        "active_until_s",
        "drained_s",
        "idle_from_s",
    )

    def __init__(self, model: RadioModel, joules: list[float]) -> None:
        self._model, self._joules = model, joules
        self.active_until_s = self.idle_from_s = self._settled_s = -math.inf
        self.drained_s = -math.inf  # when FACH will have passed the latest message
        self._buffers = [(0, -math.inf), (0, -math.inf)]  # each way: its bytes, and until when

    def settle(self, now_s: float) -> None:
        """Add up the tails until now."""
        since_s, active_until_s, idle_from_s = (
            self._settled_s,
            self.active_until_s,
            self.idle_from_s,
        )
        if now_s <= since_s:
            return
        self._settled_s = now_s
        if since_s < active_until_s:
            if now_s <= active_until_s:
                self._joules[TAIL] += self._model.tail_w * (now_s - since_s)
                return
            self._joules[TAIL] += self._model.tail_w * (active_until_s - since_s)
            since_s = active_until_s
        if since_s < idle_from_s:
            until_s = now_s if now_s < idle_from_s else idle_from_s
            self._joules[TAIL] += self._model.fach_w * (until_s - since_s)

    def wake(self, now_s: float, size: int, direction: int) -> float:
        """When a message that is ready now can start, after any promotion."""
        self.settle(now_s)
        now_s = self._settled_s  # later, if a call gave up in the middle of a promotion
        if now_s <= self.active_until_s:
            return now_s
        fach = self._model.fach
        if fach is None or (now_s > self.idle_from_s and fach.from_idle is None):
            return self._activate(now_s, self._model.profile.promotion)
        channel = fach.down if direction else fach.up
        waiting, until_s = self._buffers[direction]
        waiting = size + waiting if now_s < until_s else size
        if fach.from_idle and now_s > self.idle_from_s:
            if size > channel.from_idle_bytes:
                return self._activate(now_s, self._model.profile.promotion)
            now_s = self._promote(now_s, fach.from_idle)
            self.drained_s = now_s + channel.drain.seconds(size)
        elif waiting > channel.buffer_bytes:
            return self._activate(now_s, fach.to_active)
        else:
            self.drained_s = now_s + channel.drain.seconds(waiting)
            self._buffers[direction] = waiting, self.drained_s
        return now_s

    def carry(self, start_s: float, end_s: float, size: float, direction: int) -> None:
        """Pass `size` bytes in the state that `wake` reached, and restart its tail."""
        model = self._model
        self._settled_s = end_s
        if start_s <= self.active_until_s:
            joules = model.active_w * (end_s - start_s) + model.byte_j[direction] * size
            self.active_until_s = end_s = end_s + model.tail_s
        else:
            joules = model.fach_w * (end_s - start_s)
        self._joules[TRANSFER] += joules
        self.idle_from_s = end_s + model.fach_tail_s

    def _activate(self, now_s: float, promotion: Promotion) -> float:
        self.active_until_s = ready_s = self._promote(now_s, promotion)
        self.drained_s = -math.inf
        return ready_s

    def _promote(self, now_s: float, promotion: Promotion) -> float:
        delay_s = promotion.delay_s
        self._joules[PROMOTION] += delay_s * self._model.above_idle(promotion.power_w)
        self._settled_s = now_s + delay_s
        return self._settled_s
