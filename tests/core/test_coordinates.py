import pytest

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.coordinates import POSITION_HEADINGS, read_positions
from placebits_core.inputs.tables import read_table


@pytest.fixture
def position_in(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        table = read_table(tmp_path / "t.csv", POSITION_HEADINGS, required=[["lat", "lon"]])
        return [axis.item() for axis in read_positions(table)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "decimalLatitude,decimalLongitude\n-33.51,70.755",
        "lat;lon\n-33,51°;70,755°",
        "LATITUDE N/S,LONGITUDE E/W\n33.51S,070.755E",
        "lat,lon\nS 33° 30.6,E 70° 45.3'",
        "lat,lon\n33°30\u203236″S,70°45'18''E",
        "GPSLatitude,GPSLongitude\n33 deg 30' 36.00\" S,70 deg 45' 18.00\" E",
        "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n33.51,South,70.755,East",
        "LATITUDE,N/S,LONGITUDE,E/W\n-33.51,S,70.755,E",
    ],
)
def test_spellings_of_one_position(position_in, text):
    assert position_in(text) == pytest.approx([-33.51, 70.755], abs=1e-12)


@pytest.mark.parametrize("lat", ["33.5 E", "-33.5 N", "33 30", "33° 75' S", "N 33 S"])
def test_what_is_not_surely_a_latitude_is_refused(position_in, lat):
    with pytest.raises(PlacebitsError, match=r"line 2.*is not a latitude"):
        position_in(f"lat,lon\n{lat},70")


def test_an_unknown_hemisphere_is_not_taken_for_east(position_in):
    with pytest.raises(PlacebitsError, match="line 2: write E or W in 'E/W'"):
        position_in("lat,lon,E/W\n40.4,3.7,O")
