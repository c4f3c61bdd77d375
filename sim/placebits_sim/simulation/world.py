"""What phones share: the clock, the cells, the cloud, and the cloud's link."""

import math
from collections.abc import Generator, Sequence
from random import Random
from typing import Any

from simpy import Environment, Event

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_sim.network.shared_link import SharedLink
from placebits_sim.scenario import Fleet, Scenario
from placebits_sim.scenario.profiles import Cells, Link
from placebits_sim.simulation.server import Server
from placebits_sim.simulation.setting import Setting
from placebits_sim.simulation.storage import Shelf
from placebits_sim.simulation.work import Answers, Respond

Links = tuple[SharedLink, ...]
Way = tuple[Links, int]  # the shared links that a message crosses, and the most that may slip by


class CellGrid(dict[int, tuple[Way, Way]]):
    """For each cell, the way up and the way down."""

    def __init__(
        self, env: Environment, cells: Cells, links: list[Link], cloud: tuple[Links, Links]
    ) -> None:
        self._env, self._cells, self._top_rates, self._cloud = env, cells, _top_rates(links), cloud

    def __missing__(self, cell: int) -> tuple[Way, Way]:
        rates = self._cells.uplink_bytes_per_s, self._cells.downlink_bytes_per_s
        up, down = _shared(self._env, rates, self._top_rates)
        return self.setdefault(cell, (_way(up + self._cloud[0]), _way(down + self._cloud[1])))


class World:
    """With `live`, answers come from there in place of the scenario's index."""

    def __init__(
        self,
        scenario: Scenario,
        setting: Setting,
        fleets: Sequence[Fleet],
        live: Respond | None = None,
        memoise: bool = True,
    ) -> None:
        self.scenario, self.setting, self.memoise = scenario, setting, memoise
        self.env, self.random = Environment(), Random(scenario.seed)
        self.server, self.shelf = Server(scenario.cloud, self.random), Shelf(setting.indexes)
        self._cloud = Cloud(setting.indexes[0], memoise)
        self.answers = Answers(scenario, setting, self._cloud, live or self._cloud.respond, memoise)
        links = [fleet.link for fleet in fleets]
        rates = scenario.cloud.link_in_bytes_per_s, scenario.cloud.link_out_bytes_per_s
        cloud_links = _shared(self.env, rates, _top_rates(links))
        # Fleets with the same cells are taken to be on the same network.
        self.grids = {
            cells: CellGrid(self.env, cells, [k for k in links if k.cells == cells], cloud_links)
            for cells in {link.cells for link in links}
        }
        for update, index in zip(scenario.updates, setting.indexes[1:], strict=True):
            self.env.process(self._publish(update.at_s, index))

    def _publish(self, time_s: float, index: Index) -> Generator[Event, Any, None]:
        yield self.env.timeout(time_s)
        self._cloud.serve(index)
        self.answers.forget()


def _way(links: Links) -> Way:
    return links, min((link.slip_bytes for link in links), default=0)


def _top_rates(links: list[Link]) -> tuple[float, float]:
    """The most that any one of these phones can take, up and down."""
    if any(link.replay for link in links):
        return math.inf, math.inf
    return max(k.uplink_bytes_per_s for k in links), max(k.downlink_bytes_per_s for k in links)


def _shared(
    env: Environment, rates: tuple[float | None, float | None], top_rates: tuple[float, float]
) -> tuple[Links, Links]:
    up, down = (
        (SharedLink(env, rate, top),) if rate else ()
        for rate, top in zip(rates, top_rates, strict=True)
    )
    return up, down
