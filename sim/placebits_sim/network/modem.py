"""The radio's states and their energy: 3G's RRC machine, of which LTE and Wi-Fi use a part.

Nothing is scheduled. The state at any time follows from when the two tails end, and their energy
is added up when the radio is next used. Powers are counted above the idle one, which runs always.
"""

import math

from placebits_sim.scenario.profiles import Promotion, Radio

CPU, CAMERA, TRANSFER, PROMOTION, TAIL = range(5)  # places in a phone's list of joules
NEVER = -math.inf
EMPTY_BUFFER = 0, NEVER
MEGABITS_A_BYTE = 8e-6


Toll = tuple[float, float]  # the seconds and joules of a promotion


class RadioModel:
    """A profile's figures, shared by a fleet. Reading them from the profile is twice as slow."""

    def __init__(self, radio: Radio) -> None:
        def above_idle(power_w: float) -> float:
            return max(power_w - radio.idle_w, 0.0)

        def toll(promotion: Promotion) -> Toll:
            return promotion.delay_s, promotion.delay_s * above_idle(promotion.power_w)

        fach, tail_w = radio.fach, radio.tail_power_w
        self.active_w, self.tail_s = above_idle(radio.active_w), radio.tail_s
        self.tail_w = self.active_w if tail_w is None else above_idle(tail_w)
        self.fach_w = above_idle(fach.power_w) if fach else 0.0
        self.fach_tail_s = fach.tail_s if fach else 0.0
        self.channels = (fach.up, fach.down) if fach else ()
        self.idle_to_active = toll(radio.promotion)
        self.fach_to_active = toll(fach.to_active) if fach else self.idle_to_active
        self.idle_to_fach = toll(fach.from_idle) if fach and fach.from_idle else None
        self.tails_j = self.tail_w * self.tail_s + self.fach_w * self.fach_tail_s
        self.byte_j = radio.up_per_mbps_w * MEGABITS_A_BYTE, radio.down_per_mbps_w * MEGABITS_A_BYTE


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
        self.active_until_s = self.idle_from_s = self._settled_s = NEVER
        self.drained_s = NEVER  # when FACH will have passed the latest message
        self._buffers = [EMPTY_BUFFER, EMPTY_BUFFER]  # each way: its bytes, and until when

    def settle(self, now_s: float) -> None:
        """Add up the tails until now."""
        since_s = self._settled_s
        if now_s <= since_s:
            return
        self._settled_s, active_until_s, idle_from_s = now_s, self.active_until_s, self.idle_from_s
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
        model, idle = self._model, now_s > self.idle_from_s
        if not model.channels or (idle and not model.idle_to_fach):
            return self._activate(model.idle_to_active)
        channel = model.channels[direction]
        if idle and model.idle_to_fach:
            if size > channel.from_idle_bytes:
                return self._activate(model.idle_to_active)
            now_s = self._promote(model.idle_to_fach)
            self.drained_s = now_s + channel.drain.seconds(size)
            return now_s
        waiting, until_s = self._buffers[direction]
        waiting = size + waiting if now_s < until_s else size
        if waiting > channel.buffer_bytes:
            return self._activate(model.fach_to_active)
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

    def _activate(self, toll: Toll) -> float:
        self.active_until_s = ready_s = self._promote(toll)
        self.drained_s = NEVER
        return ready_s

    def _promote(self, toll: Toll) -> float:
        delay_s, joules = toll
        self._joules[PROMOTION] += joules
        self._settled_s += delay_s
        return self._settled_s
