"""The demo: generate a city, index it, and send three fleets through it."""

from pathlib import Path

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_core.execution.progress import announce
from placebits_core.files import claim_folder, write_atomically
from placebits_sim.city import CitySettings, generate_city
from placebits_sim.scenario import load_scenario
from placebits_sim.simulation.results import Run
from placebits_sim.simulation.simulate import simulate

RUN = "run"
SCENARIO = """\
# Edit this file, and run it again with: placebits simulate scenario.yaml
title: The placebits demo
question: What does a query of 48 bits give up against sending the photo?
seed: 1
duration: 30 min
index: city.index
photos: city/photos.csv
fleets:
  - &walkers
    name: 48 bits
    codec: projection
    phones: 100
    traces: [city/walks/*.gpx]
    device: pixel-7
    link: 3g
    query_interval: 60 s
  - {<<: *walkers, name: 48 bits as in the paper, codec: boost}
  - {<<: *walkers, name: whole photo, codec: jpeg}
"""


def run_demo(folder: Path, settings: CitySettings) -> Run:
    """Leaves the city, its index, the scenario and the run in `folder`, each ready to use."""
    claim_folder(folder, "demo")
    announce("1/3  Generating a city and photographing its landmarks")
    city = generate_city(folder / "city", settings)
    announce("2/3  Learning a codebook for each region")
    districts = -(-settings.landmarks // settings.landmarks_per_district)
    options = BuildOptions(["projection", "boost"], regions=districts)
    build_index(city.manifest, folder / "city.index", options)
    announce("3/3  Simulating three fleets of phones on 3G")
    scenario = folder / "scenario.yaml"
    if not scenario.exists():  # it invites edits, and those are the user's
        write_atomically(scenario, SCENARIO.encode())
    return simulate(load_scenario(scenario), folder / RUN)
