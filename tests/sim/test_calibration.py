import pytest
from PIL import Image

from placebits_core.errors import PlacebitsError
from placebits_core.stages import Stage
from placebits_sim import calibration
from placebits_sim.calibration import calibrate_device
from placebits_sim.scenario.profiles import Device


@pytest.fixture(autouse=True)
def few_photos(monkeypatch):
    monkeypatch.setattr(calibration, "MAX_PHOTOS", 2)


def test_the_profile_gives_back_the_times_measured_and_keeps_the_rest(city, index, tmp_path):
    base = tmp_path / "base.yaml"
    base.write_text("base: htc-desire\nclock: 245 MHz\nstages: {extract: {fixed: 9 s}}")
    timings = calibrate_device(tmp_path / "own.yaml", str(base), index.folder, city.manifest)
    device, desire = Device.load(tmp_path / "own.yaml"), Device.load("htc-desire")
    measured = {timing.stage: timing for timing in timings}
    assert set(measured) == set(Stage) - {Stage.INFER}

    extract, quantise = device.stages[Stage.EXTRACT], device.stages[Stage.QUANTISE]
    assert extract.per_megapixel_s * 0.48 * 0.36 == pytest.approx(measured["extract"].photo_s, 0.01)
    photo_s = quantise.per_feature_s * measured["quantise"].units
    assert photo_s == pytest.approx(measured["quantise"].photo_s, 0.01)
    assert (extract.fixed_s, device.clock_hz) == (0, None)
    assert device.stages[Stage.INFER] == desire.stages[Stage.INFER]
    assert device.cpu_levels == desire.cpu_levels


def test_photos_with_no_features_are_refused(index, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "blank.png")
    with pytest.raises(PlacebitsError, match="no features"):
        calibrate_device(tmp_path / "own.yaml", index=index.folder, photos=tmp_path)
    assert not (tmp_path / "own.yaml").exists()


def test_it_replaces_no_file(tmp_path):
    (tmp_path / "own.yaml").write_text("mine")
    with pytest.raises(PlacebitsError, match="left alone"):
        calibrate_device(tmp_path / "own.yaml")
