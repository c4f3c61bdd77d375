"""The cloud's workers and the queue in front of them."""

from collections import deque
from heapq import heapreplace
from random import Random

from placebits_sim.scenario.profiles import CloudProfile


class Server:
    """First come, first served, so a call's turn is known as it arrives and needs no event."""

    def __init__(self, profile: CloudProfile, random: Random) -> None:
        self._outages, self._room, self._random = profile.outages, profile.queue, random
        self._variance = profile.variation**2
        self._free_s = [0.0] * profile.workers
        self._turns_s: deque[float] = deque()  # of the calls that are waiting

    def refusal(self, now_s: float) -> str | None:
        """Why a call that arrives now is turned away, if it is."""
        for outage in self._outages:
            if 0 <= now_s - outage.at_s < outage.lasting_s:
                return "cloud-down"
        if self._free_s[0] <= now_s:
            return None
        while self._turns_s and self._turns_s[0] <= now_s:
            self._turns_s.popleft()
        return "overloaded" if len(self._turns_s) >= self._room else None

    def admit(self, now_s: float, mean_s: float, deadline_s: float) -> tuple[float, float]:
        """When a worker starts on a call and ends. One whose deadline has passed is dropped."""
        start_s = self._free_s[0]
        if start_s > now_s:
            self._turns_s.append(start_s)
        else:
            start_s = now_s
        if self._variance:
            mean_s *= self._random.gammavariate(1 / self._variance, self._variance)
        if start_s < deadline_s:
            heapreplace(self._free_s, start_s + mean_s)
        return start_s, start_s + mean_s
