"""Some phones' true positions, the fixes that they get, and the cells that they pass through."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from placebits_core.arrays import Bools, Floats, Ints
from placebits_sim.mobility.draws import Draws, Places
from placebits_sim.mobility.routes import Paths, Routes, walks
from placebits_sim.mobility.sights import Sights, places_on
from placebits_sim.scenario import Fleet

CELLS_A_ROW = 2**24  # more than go round the Earth, so that east and north make one number


class Journeys:
    """Arrays have a row for each phone and a column for each time at which it gets a fix."""

    def __init__(
        self, fleet: Fleet, sights: Sights, traces: Paths | None, draws: Draws, until_s: float
    ) -> None:
        self.fleet, self.sights, self.draws, self.until_s = fleet, sights, draws, until_s
        if traces:
            self.routes = Routes(traces, *draws.share_out(traces.lengths_s), fleet.trace_end)
        else:
            self.routes = walks(fleet, sights, draws, until_s)
        self.rows = np.arange(len(draws.phones))[:, None]
        self.times_s = np.arange(0, until_s, fleet.location.interval_s, dtype=float)
        self.places = self.at(self.rows, self.times_s)

    def at(self, rows: Ints, times_s: Floats) -> Places:
        """On its own route, unless a flash crowd has drawn the phone in."""
        places, crowd = self.routes.at(rows, times_s), self.fleet.flash_crowd
        if crowd is None:
            return places
        away_s = np.maximum(crowd.at_s - times_s, times_s - crowd.at_s - crowd.lasting_s)
        pull = np.clip(1 - away_s / crowd.approach_s, 0, 1) * self.in_crowd[rows]
        stands = self._crowd_spot + crowd.spread_m * self.draws.gaussian("stand", 1)[:, 0]
        return np.asarray(places + pull * (stands[rows] - places))

    @cached_property
    def in_crowd(self) -> Bools:
        """A share of the phones that start in the crowd's city."""
        crowd, city_at = self.fleet.flash_crowd, self.sights.map.city_at
        starts = self.routes.at(self.rows, np.zeros(1))[:, 0]
        is_local: Bools = city_at(starts.real) == city_at(np.array(self._crowd_spot.real))
        return is_local & (self.draws.uniform("crowd")[:, 0] < (crowd.share if crowd else 0))

    @cached_property
    def _crowd_spot(self) -> complex:
        if (crowd := self.fleet.flash_crowd) and crowd.place:
            return complex(places_on(self.sights.map, *np.array([crowd.place]).T)[0])
        return complex(self.sights.central[0])

    def latest_fix(self, times_s: Floats) -> Ints:
        return self.times_s.searchsorted(times_s, "right") - 1

    def fixes(self, rows: Ints, columns: Ints, places: Places) -> Places:
        """What a phone at each of these places would take for its position, or NaN."""
        if not self.sights.located:
            return np.full_like(places, np.nan)
        if self.fleet.location.source == "cell":
            return self._cells[rows, columns] * self.fleet.link.cells.spacing_m
        return places + self._gps_errors[rows, columns]

    def breaks(self) -> tuple[list[Floats], Ints]:
        """For each phone, its breaks in service as a `Line` takes them; and its handovers."""
        link, phones = self.fleet.link, np.arange(len(self.rows))
        cells = self._cells.real * CELLS_A_ROW + self._cells.imag
        moved = (cells[:, 1:] != cells[:, :-1]) & (self.times_s[1:] < self.routes.leave_s[:, None])
        rows, columns = np.nonzero(moved)
        crossed_s = self.times_s[columns + 1]
        spells: list[tuple[ArrayLike, ...]] = [(phones, 0.0, 0.0)]  # which gives the first cell
        spells.append((rows, crossed_s, crossed_s + link.cells.handover_s))
        spells += [(phones, spell.at_s, spell.at_s + spell.lasting_s) for spell in link.outages]
        if link.gaps:
            spells.append(self.draws.gaps("no coverage", link.gaps, self.until_s))
        row, start_s, end_s = np.hstack([np.broadcast_arrays(*spell) for spell in spells])
        cell = cells[row.astype(int), self.latest_fix(start_s)]
        order = np.lexsort((end_s, start_s, row))
        table = np.column_stack([start_s, end_s, cell])[order]
        return np.split(table, row[order].searchsorted(phones[1:])), moved.sum(axis=1)

    @cached_property
    def _cells(self) -> Places:
        return np.round(self.places / self.fleet.link.cells.spacing_m)

    @cached_property
    def _gps_errors(self) -> Places:
        """A first-order Gauss–Markov process on each axis."""
        location = self.fleet.location
        errors = location.error_m * self.draws.gaussian("gps", len(self.times_s))
        if location.correlation_s:
            kept = math.exp(-location.interval_s / location.correlation_s)
            errors[:, 1:] *= math.sqrt(1 - kept**2)
            for column in range(1, len(self.times_s)):
                errors[:, column] += kept * errors[:, column - 1]
        errors[self.routes.blind(self.rows, self.times_s)] = np.nan
        if location.gaps:
            rows, *spans_s = self.draws.gaps("no fix", location.gaps, self.until_s)
            for row, first, end in zip(rows, *map(self.times_s.searchsorted, spans_s), strict=True):
                errors[row, first:end] = np.nan
        return errors


def accuracy_m(fleet: Fleet) -> float:
    """The standard deviation that a phone states for its fixes."""
    by_cell = fleet.location.source == "cell"
    return fleet.link.cells.spacing_m / math.sqrt(12) if by_cell else fleet.location.error_m
