import pytest

from placebits_core.errors import PlacebitsError
from placebits_sim.scenario import load_scenario


def test_a_generated_collection_stands_for_a_manifest(tmp_path):
    file = tmp_path / "large.yaml"
    file.write_text("index: .\nphotos: generated:10000\nfleets: [{name: walkers}]\n")
    assert str(load_scenario(file).photos) == "generated:10000"
    with pytest.raises(PlacebitsError, match="generated:PHOTOS"):
        load_scenario(file, ["photos=generated:many"])
    with pytest.raises(PlacebitsError, match="There is no"):
        load_scenario(file, ["photos=absent.csv"])
