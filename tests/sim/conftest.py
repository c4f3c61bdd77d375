import pytest

from placebits_sim.scenario import Scenario
from placebits_sim.simulation.simulate import simulate
from tests.sim.simulating import fleet


@pytest.fixture
def scenario_of(index, city):
    def written(*fleets, **keys):
        place = {"index": index.folder, "photos": city.manifest, "duration": "10 min"}
        return Scenario.model_validate({**place, **keys, "fleets": list(fleets or [fleet()])})

    return written


@pytest.fixture
def run_of(scenario_of):
    return lambda *fleets, **keys: simulate(scenario_of(*fleets, **keys), parallel=False)
