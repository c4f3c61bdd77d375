import json
import struct
from functools import reduce
from operator import xor

import numpy as np
import pytest
from fitdecode.utils import compute_crc
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from placebits_core.errors import PlacebitsError
from placebits_sim.traces import formats, read_norway_log, read_traces

# One walk in every format. It passes midnight, from 2024-03-15 23:59:50 UTC.
START_S = 1_710_547_190
WALK = [
    (START_S, "2024-03-15T23:59:50Z", -33.5, -70.75),
    (START_S + 10, "2024-03-16T00:00:00Z", -33.5001, -70.7501),
    (START_S + 25, "2024-03-16T00:00:15Z", -33.5003, -70.7502),
]


def each(template, between=""):
    return between.join(
        template.format(unix=unix, iso=iso, day=iso[:10], clock=iso[11:19], lat=lat, lon=lon)
        for unix, iso, lat, lon in WALK
    )


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\n"


def fit_file():
    definition = struct.pack("<BBBHB9B", 0x40, 0, 0, 20, 3, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85)
    records = b"".join(
        struct.pack("<BIii", 0, unix - 631_065_600, *(round(d * 2**31 / 180) for d in position))
        for unix, _, *position in WALK
    )
    data = struct.pack("<BBHI4s", 12, 16, 2000, len(definition + records), b".FIT")
    data += definition + records
    return data + struct.pack("<H", compute_crc(data))


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


TRACK_POINTS = each('<trkpt lat="{lat}" lon="{lon}"><time>{iso}</time></trkpt>')
LINE = f"<LineString><coordinates>{each('{lon}, {lat},0', ' ')}</coordinates></LineString>"
STAMPED = "<TimeStamp><when>{iso}</when></TimeStamp><Point><coordinates>{lon},{lat}</coordinates>"
SAMPLES = {
    "gpx": '<?xml version="1.0"?><!-- <kml> --><gpx xmlns="http://www.topografix.com/GPX/1/1">'
    f'<wpt lat="1" lon="2"/><trk/><trk><trkseg/><trkseg>{TRACK_POINTS}</trkseg></trk></gpx>',
    "tcx": "<TrainingCenterDatabase><Activities><Activity><Id>a</Id>"
    + each(
        "<Lap><Track><Trackpoint><Time>{iso}</Time><Position><LatitudeDegrees>{lat}"
        "</LatitudeDegrees><LongitudeDegrees>{lon}</LongitudeDegrees></Position></Trackpoint>"
        "</Track></Lap>"
    )
    + "</Activity></Activities></TrainingCenterDatabase>",
    "kml track": f'<kml xmlns:gx="gx"><Placemark>{LINE}</Placemark><Placemark><gx:Track>'
    + each("<when>{iso}</when>")
    + each("<gx:coord>{lon} {lat} 0</gx:coord>")
    + "</gx:Track></Placemark></kml>",
    "kml points": "<kml><Folder>"
    + each(f"<Placemark>{STAMPED}</Point></Placemark>")
    + f"</Folder><Placemark>{LINE}</Placemark></kml>",
    "sumo": "<fcd-export>"
    + each('<timestep time="{unix}"><person id="p" x="{lon}" y="{lat}"/></timestep>')
    + "</fcd-export>",
    "geojson line": json.dumps(
        feature("LineString", [[p[3], p[2]] for p in WALK], coordTimes=[p[1] for p in WALK])
    ),
    "geojson points": json.dumps(
        {
            "type": "FeatureCollection",
            "features": [feature("Point", [p[3], p[2]], Time=p[0] * 1000, id=p[0]) for p in WALK],
        }
    ),
    "nmea": sentence("GNGGA,235950,3330.000,S,07045.000,W,1,05,1.6,9,M,0,M,,")
    + sentence("GNRMC,235950,A,3330.000,S,07045.000,W,0.1,1,150324,,")
    + sentence("PXYZ,1,2")
    + "$GNRMC,235955,A,3339.000,S,07045.000,W,0.1,1,150324,,*00\n"
    + sentence("GNGGA,000000,3330.006,S,07045.006,W,1,05,1.6,9,M,0,M,,")
    + sentence("GNRMC,000015,A,3330.018,S,07045.012,W,0.1,1,160324,,")
    + "$GNRMC,000016,A,3330.018,S,070",
    "plt": "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255\n0\n"
    + each("{lat},{lon},0,492,45366.9,{day},{clock}\n"),
    "cab": "\n".join(reversed(each("{lat} {lon} 0 {unix}\n").splitlines())),
    "norway": f"{START_S} 1 -33.5 -70.75 9 1000\n{START_S + 10} 2 -33.5001 -70.7501 9 10000\n"
    f"{START_S + 25} 3 -33.5003 -70.7502 9 15000\n",
    "csv": "lng,Latitude,timestamp\n" + each("{lon},{lat},{iso}\n"),
    "csv date and time": "Date;Time;Lat;Lon\n" + each("{day};{clock};{lat};{lon}\n"),
    "csv logger": "DATE,TIME,LAT,LON\n" + each("{day},{clock},{lat},{lon}\n").replace(":", ""),
    "csv x and y": "X,Y,t\n" + each("{lon},{lat},{unix}\n"),
}


@pytest.fixture(scope="module")
def traces_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "walk.log"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_traces(path)

    return read


def assert_is_the_walk(traces):
    [trace] = traces
    assert (trace.name, trace.start_epoch_s, trace.in_metres) == ("walk", START_S, False)
    assert (trace.outages_s.shape, trace.repairs) == ((0, 2), ())
    assert trace.time_s.tolist() == [0, 10, 25]
    np.testing.assert_allclose(np.c_[trace.lat, trace.lon], [p[2:] for p in WALK], 0, 1e-7)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_text_format_gives_the_same_walk(traces_of, name):
    assert_is_the_walk(traces_of(SAMPLES[name]))
    assert_is_the_walk(traces_of("\ufeff" + SAMPLES[name].replace("\n", "\r\n") + "\r\n\r\n"))


def test_fit_gives_the_same_walk_unless_cut_short(traces_of):
    assert_is_the_walk(traces_of(fit_file()))
    with pytest.raises(PlacebitsError, match="cut short"):
        traces_of(fit_file()[:-9])


@pytest.mark.parametrize(
    "content",
    [
        "<gpx><rte>" + each('<rtept lat="{lat}" lon="{lon}"/>') + "</rte></gpx>",
        f"<kml><Placemark>{LINE}</Placemark></kml>",
        json.dumps({"type": "MultiLineString", "coordinates": [[[p[3], p[2]]] for p in WALK]}),
        "lat,lon\n" + each("{lat},{lon}\n"),
    ],
)
def test_lines_with_no_times_are_walked(traces_of, content):
    [trace] = traces_of(content)
    length_m = Geod(ellps="WGS84").line_length([p[3] for p in WALK], [p[2] for p in WALK])
    assert trace.time_s[-1] == pytest.approx(length_m / 1.4)
    assert trace.start_epoch_s is None


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("time", ["125930", "130100"]),
        ("time_s", ["125930", "126020"]),
        ("timeMs", ["0", "90000"]),
        ("time (milliseconds)", ["0", "90000"]),
        ("t [µs]", ["9e8", "9.9e8"]),
        ("time_min", ["0", "1.5"]),
        ("seconds_elapsed", ["0", "90"]),
    ],
)
def test_a_column_of_times_is_read_in_its_unit(traces_of, heading, times):
    [trace] = traces_of(f"{heading},lat,lon\n{times[0]},45,21\n{times[1]},45.001,21\n")
    assert trace.time_s.tolist() == pytest.approx([0, 90])


def test_movers_are_told_apart_and_named(traces_of):
    rows = "".join(f"{n},{'ba'[n % 2]},{n // 2},{n % 2 + 10},20\n" for n in range(4))
    traces = traces_of("id,vehicle_id,time,lat,lon\n" + rows)
    assert [(t.name, t.lat.tolist()) for t in traces] == [
        ("walk/b", [10, 10]),
        ("walk/a", [11, 11]),
    ]
    track = f"<trk><name>run</name><trkseg>{TRACK_POINTS}</trkseg></trk>"
    assert [t.name for t in traces_of(f"<gpx>{track * 2}</gpx>")] == ["walk/run", "walk/run#2"]


@pytest.mark.parametrize(
    "content",
    [
        '<fcd-export><timestep time="0"><vehicle id="a" x="0" y="0"/><vehicle id="b" x="0" y="80"/>'
        '</timestep><timestep time="5"><vehicle id="a" x="30" y="0"/></timestep></fcd-export>',
        "node,t,x,y\na,0,517000,5066000\nb,0,517000,5066080\na,5,517030,5066000\n",
    ],
)
def test_metres_keep_their_layout_around_the_origin(traces_of, content):
    a, b = traces_of(content)
    assert a.in_metres and b.in_metres and abs(a.lat[0]) < 0.001
    bearings, _, metres = Geod(ellps="WGS84").inv(
        a.lon[[0, 0]], a.lat[[0, 0]], np.r_[a.lon[1], b.lon], np.r_[a.lat[1], b.lat]
    )
    np.testing.assert_allclose([bearings, metres], [[90, 0], [30, 80]], atol=0.001)


def test_void_nmea_sentences_are_an_outage(traces_of):
    fixes = ["A,3330.000,S,07045.000,W", "V,,,,", "V,3330.000,S,07045.000,W"] * 2
    [trace] = traces_of(
        "".join(sentence(f"GPRMC,12000{n},{fix},0,0,150324,,") for n, fix in enumerate(fixes))
    )
    assert (trace.time_s.tolist(), trace.outages_s.tolist()) == ([0, 3], [[1, 3]])


def test_a_norway_log_and_its_trace_share_a_clock(tmp_path):
    rows = ["1290000000 5000   100 900", "1290000001 6100 59.9 10.7 200 1100"]
    rows += ["1290000003 8100   300 2000", "1290000063 68100   400 1000"]
    (tmp_path / "a.log").write_text("\n".join(reversed(rows)))
    log = read_norway_log(tmp_path / "a.log")
    assert log.time_s == pytest.approx([0, 1.1, 3.1, 63.1])
    assert (log.bytes.tolist(), log.duration_s.tolist()) == ([100, 200, 300, 400], [0.9, 1.1, 2, 1])
    np.testing.assert_equal(log.lat, [np.nan, 59.9, np.nan, np.nan])
    [trace] = read_traces(tmp_path / "a.log")
    assert (trace.time_s.tolist(), trace.lat.tolist()) == ([0, 1.1, 63.1], [59.9] * 3)
    assert trace.outages_s.tolist() == [[0, 1.1], [3.1, 63.1]]


@pytest.mark.parametrize(
    ("times", "expected_s"),
    [
        (["0", "300", "600"], [0, 300, 600]),
        (["95930", "100000", "100030"], [0, 30, 60]),
        (["125930", "", "130030"], [0, 30, 60]),
        (["125930", "NA", "130030"], [0, 30, 60]),
    ],
)
def test_numbers_beside_a_date_are_seconds_or_clock_times(traces_of, times, expected_s):
    rows = [f"2024-03-15,{time},45.00{n},21\n" for n, time in enumerate(times)]
    [trace] = traces_of("date,time,lat,lon\n" + "".join(rows))
    assert trace.time_s.tolist() == pytest.approx(expected_s, abs=0.01)


def test_a_heading_that_only_starts_like_a_unit_of_time_holds_no_times(traces_of):
    [trace] = traces_of("lat,lon,secondary road\n45,21,yes\n45.001,21,no\n")
    assert len(trace.time_s) == 2


def test_a_long_word_among_kml_coordinates_is_passed_over(traces_of):
    line = f"<LineString><coordinates>21,45 {'9' * 10**6} 21,45.001</coordinates></LineString>"
    [trace] = traces_of(f"<kml><Placemark>{line}</Placemark></kml>")
    assert trace.lat.tolist() == [45, 45.001]


REFUSALS = {
    "split over 'min' and 'sec'": "min,sec,lat,lon\n0,59,45,21\n1,0,45,21\n",
    "is empty": " \n",
    "Unpack": b"PK\x03\x04",
    "none of: FIT, GPX": "<html></html>",
    "no track or route": '<gpx><wpt lat="1" lon="2"/></gpx>',
    "cut short.*line 1": SAMPLES["gpx"][:-9],
    "entities": '<!DOCTYPE gpx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>',
    "nested over 100": "<gpx>" + "<a>" * 200,
    "'north' is not a number": SAMPLES["gpx"].replace("-33.5001", "north"),
    "2 times for 3": SAMPLES["kml track"].replace(f"<when>{WALK[0][1]}</when>", ""),
    "nested hundreds deep": '{"a":' * 100_000,
    "not GeoJSON": '{"a": 1}',
    "damaged at line 2": '{"type":\n}',
    "line 4: expected 'latitude longitude": SAMPLES["cab"] + "\n37.7 -122.4",
    "line 3: the time 'soon'": SAMPLES["csv"].replace(WALK[1][1], "soon"),
    "past any date": SAMPLES["cab"].replace(str(START_S), "1e99"),
    "line 2: expected 'unix_seconds": SAMPLES["norway"].replace("10000", "1e308"),
    "if 'Zeit' holds the times": SAMPLES["csv"].replace("timestamp", "Zeit"),
    "If 'rider_id' tells movers apart": "rider_id,t,lat,lon\na,0,1,1\nb,0,1,1.001\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_file_and_the_cause(traces_of, message):
    with pytest.raises(PlacebitsError, match=rf"walk\.log.*{message}"):
        traces_of(REFUSALS[message])


def test_too_many_movers_are_refused(traces_of, monkeypatch):
    monkeypatch.setattr(formats, "MAX_MOVERS", 1)
    with pytest.raises(PlacebitsError, match="over 1 movers"):
        traces_of("mover,lat,lon\na,1,1\nb,1,1\n")


@pytest.mark.parametrize("name", SAMPLES)
@given(at=st.integers(0, 999), cut=st.integers(0, 9), noise=st.text('019.,-e: \n"<[n', max_size=3))
def test_damaged_files_load_or_are_refused(traces_of, name, at, cut, noise):
    at %= len(SAMPLES[name])
    try:
        traces = traces_of(SAMPLES[name][:at] + noise + SAMPLES[name][at + cut :])
    except PlacebitsError as error:
        assert "walk.log" in str(error)
    else:
        assert all(t.time_s[0] == 0 and np.all(np.diff(t.time_s) > 0) for t in traces)
