"""The sums in docs/paper-figures.md, against simulations of the paper's 100 kB photo."""

import numpy as np
import pytest
from PIL import Image

from placebits_core.inputs.collection import read_queries
from placebits_sim.scenario import load_scenario
from placebits_sim.scenario_shelf import find_scenario
from placebits_sim.simulation.simulate import simulate


@pytest.fixture(scope="module")
def sending(city, index, tmp_path_factory):
    """Runs one of a shipped scenario's fleets, with a photo of noise that compresses to 100 kB."""
    folder, place = tmp_path_factory.mktemp("noise"), read_queries(city.manifest)[0]
    noise = np.random.default_rng(0).integers(0, 256, (320, 544, 3), np.uint8)
    Image.fromarray(noise).save(folder / "noise.png")
    manifest = folder / "photos.csv"
    manifest.write_text(f"path,lat,lon,split\nnoise.png,{place.lat},{place.lon},query\n")

    def run(name, fleet, *overrides):
        overrides = [f"index={index.folder}", f"photos={manifest}", *overrides]
        scenario = load_scenario(find_scenario(name), overrides)
        fleets = [each for each in scenario.fleets if each.name == fleet]
        ran = simulate(scenario.model_copy(update={"fleets": fleets}))
        assert ran.fleets[fleet].mean_bits / 8 == pytest.approx(100_000, rel=0.003)
        return ran

    return run


def test_the_servers_link_delivers_24_such_photos_in_two_seconds(sending):
    run = sending("paper-capacity", "85 photos", "phones=24")
    assert run.queries["uplink_s"].max() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(("uplink", "joules"), [("768 kbit/s", 10.0), ("13.4 kbit/s", 52.4)])
def test_only_a_very_slow_uplink_costs_what_the_paper_measured(sending, uplink, joules):
    slow = [f"link.uplink={uplink}", "calls.deadline=100 s", "phones=1"]
    run = sending("paper-energy", "photo", *slow)
    assert run.fleets["photo"].joules_per_query == pytest.approx(joules, rel=0.015)
