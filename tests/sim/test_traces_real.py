import gpxpy
import numpy as np
import pytest

from placebits_sim.traces import read_norway_log, read_traces

TWINS = {
    "garmin-forerunner-10.fit": "garmin-forerunner-10-output.gpx",
    "google_ext.kml": "google_ext~kml.gpx",
    "history.tcx": "history~tcx.gpx",
    "nmea": "nmea.gpx",
}


@pytest.mark.parametrize("name", [*TWINS, *TWINS.values()])
def test_device_files_match_gpsbabel_as_read_by_gpxpy(shared_data, name):
    folder = shared_data / "gps" / "paired"
    points = list(gpxpy.parse((folder / TWINS.get(name, name)).read_text()).walk(only_points=True))
    [trace] = read_traces(folder / name)
    times = [point.time.timestamp() for point in points]
    np.testing.assert_allclose(trace.start_epoch_s + trace.time_s, times, 0, 1e-3)
    np.testing.assert_allclose(trace.lat, [point.latitude for point in points], 0, 1e-6)
    np.testing.assert_allclose(trace.lon, [point.longitude for point in points], 0, 1e-6)


def test_awkward_gpx_files_keep_every_point(shared_data):
    paths = sorted((shared_data / "gps" / "gpx").iterdir())
    assert paths
    for path in paths:
        written = path.read_bytes().count(b"<trkpt") or path.read_bytes().count(b"<rtept")
        assert sum(len(trace.lat) for trace in read_traces(path)) == written, path.name


@pytest.mark.parametrize(("name", "movers"), [("liverpool_buses.csv", 8), ("sumo_fcd.xml", 7)])
def test_files_of_several_vehicles(shared_data, name, movers):
    assert len(read_traces(shared_data / "gps" / name)) == movers


def test_the_norway_logs(shared_data):
    paths = sorted(shared_data.glob("links/norway_hsdpa/*/*.log"))
    traces = [trace for path in paths for trace in read_traces(path)]
    lengths_s = [trace.time_s[-1] for trace in traces]
    assert (len(traces), round(sum(lengths_s) / 3600)) == (86, 31)
    assert sum(len(trace.outages_s) > 0 for trace in traces) == 6
    assert lengths_s == pytest.approx([read_norway_log(path).time_s[-1] for path in paths])
