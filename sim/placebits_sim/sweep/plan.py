"""The runs that a sweep stands for, all checked before the first one starts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import cast

import yaml

from placebits_core.errors import PlacebitsError
from placebits_sim.scenario import Scenario, load_scenario
from placebits_sim.scenario.document import Document, keyword

MAX_VARIANTS, MAX_RUNS, MAX_QUERIES = 1000, 10_000, 1_000_000_000

Axes = Mapping[str, Sequence[object]]  # each key's values, as --set would take them


@dataclass(frozen=True)
class Variant:
    values: dict[str, str]
    scenario: Scenario

    def replicated(self, replication: int) -> Scenario:
        """Variants share their seeds, so that chance affects them alike."""
        return self.scenario.model_copy(update={"seed": self.scenario.seed + replication})


def parse_axes(options: Iterable[str]) -> dict[str, list[str]]:
    """From KEY=A,B,C. A value that has a comma goes in brackets, braces or quotes."""
    axes: dict[str, list[str]] = {}
    for option in options:
        origin = f"--vary {option:.100}"
        key, equals, values = map(str.strip, option.partition("="))
        if not (key and equals):
            raise PlacebitsError(f"{origin}: write KEY=A,B,C, as in phones=100,300,1000.")
        if key in axes:
            raise PlacebitsError(f"{origin}: {key} is varied twice. Give all its values at once.")
        listed = f"[{values}]"
        Document.parse(listed, origin)  # for its errors; the values are kept as they were typed
        root = cast(yaml.SequenceNode, yaml.compose(listed, yaml.SafeLoader))
        axes[key] = [listed[item.start_mark.index : item.end_mark.index] for item in root.value]
    return axes


def plan(path: Path, axes: Axes, replications: int, overrides: Sequence[str]) -> list[Variant]:
    """Every combination of the values, with the last key changing fastest."""
    spelt = {key: [str(value) for value in values] for key, values in axes.items()}
    _check_axes(spelt)
    if replications < 1:
        raise PlacebitsError("--replications must be 1 or more.")
    count = math.prod(map(len, spelt.values()))
    _check_size(count, MAX_VARIANTS, "variants")
    _check_size(count * replications, MAX_RUNS, "runs")
    variants = [
        _variant(path, dict(zip(spelt, values, strict=True)), overrides)
        for values in product(*spelt.values())
    ]
    queries = replications * sum(variant.scenario.expected_queries for variant in variants)
    _check_size(queries, MAX_QUERIES, "queries")
    return variants


def _variant(path: Path, values: dict[str, str], overrides: Sequence[str]) -> Variant:
    settings = [f"{key}={value}" for key, value in values.items()]
    try:
        return Variant(values, load_scenario(path, [*overrides, *settings]))
    except PlacebitsError as error:
        if str(error).startswith(tuple(f"--set {setting:.100}" for setting in settings)):
            raise PlacebitsError(str(error).replace("--set", "--vary", 1)) from None
        raise


def _check_axes(axes: dict[str, list[str]]) -> None:
    if not axes:
        raise PlacebitsError("A sweep needs a key to vary, as in --vary phones=100,300,1000.")
    for key, values in axes.items():
        if keyword(key) == "seed":
            raise PlacebitsError("--vary seed: use --replications, and --set seed for the first.")
        if not values:
            raise PlacebitsError(f"--vary {key}: give its values, as in {key}=A,B,C.")
        if len(set(values)) < len(values):
            raise PlacebitsError(
                f"--vary {key}: a value is given twice. Commas part values, so write 1000 "
                "without one."
            )


def _check_size(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise PlacebitsError(
            f"This sweep has {count:,.0f} {what}, and the limit is {limit:,}. Use fewer values "
            "or replications."
        )
