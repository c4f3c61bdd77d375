"""What to simulate: a YAML file, checked in full before any work starts."""

from placebits_sim.scenario.loading import load_scenario
from placebits_sim.scenario.schema import Fleet, Scenario

__all__ = ["Fleet", "Scenario", "load_scenario"]
