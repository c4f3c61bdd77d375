"""Follows the README, the tutorial and the Python page, block by block, in a folder of photos.

Shell and Python blocks run as written, and a YAML block is saved under the name in its first line.
The departures are these:

- `make demo` and `make test` are skipped. The first takes most of a minute, and `.ci/installed`
  runs the demo; the second is what is running.
- `SMALLER` cuts the phones and the seconds of load, to save time.
- A service gets one worker and a free loopback port, which later lines use in place of the page's.
- Commands other than `serve` are called in this process, which saves importing for each.
"""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from shutil import copytree
from unittest.mock import patch

import pytest
from PIL import ExifTags, Image

from placebits.cli.main import main
from placebits_core.inputs.collection import read_collection
from tests.manual.pages import ROOT, arguments_of, blocks, command_lines
from tests.serving import service

SKIPPED = {"make demo", "make test"}
SMALLER = {
    "simulate": ["--set", "phones=10"],
    "sweep": ["--set", "phones=10"],
    "loadtest": ["--duration", "0.5"],
}
ADDRESS = re.compile(r"127\.0\.0\.1:\d+")


def save_with_position(record, path):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "NS"[record.lat < 0],
        ExifTags.GPS.GPSLatitude: (0, 0, round(abs(record.lat) * 3600, 3)),
        ExifTags.GPS.GPSLongitudeRef: "EW"[record.lon < 0],
        ExifTags.GPS.GPSLongitude: (0, 0, round(abs(record.lon) * 3600, 3)),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(record.path) as photo:
        photo.save(path, exif=exif, quality="keep")


@pytest.fixture
def landmark(city, tmp_path, monkeypatch):
    """Enters a newcomer's folder, which has no manifest, and tells what its photo.jpg shows."""
    monkeypatch.chdir(tmp_path)
    records = read_collection(city.manifest)
    spare = next(record for record in records if record.is_query)
    save_with_position(spare, Path("photo.jpg"))
    for number, record in enumerate(r for r in records if not r.is_query):
        save_with_position(record, Path("photos", record.landmark, f"IMG_{number:04}.JPG"))
    copytree(city.folder / "walks", "walks")
    return spare.landmark


class Reader:
    def __init__(self, running, capsys):
        self.running, self.capsys = running, capsys
        self.addresses = {}  # ours, by the page's

    def steps(self, page):
        """Each command or Python block, with what it printed."""
        for language, block in blocks(ROOT / page):
            if language == "yaml":
                Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
            elif language == "python":
                exec(self.ours(block), {})
                yield block, self.capsys.readouterr().out
            elif language == "sh":
                for line in (line for line in command_lines(block) if line not in SKIPPED):
                    arguments = arguments_of(line)
                    assert arguments, f"this test does not know how to run: {line}"
                    (self.serve if arguments[0] == "serve" else self.run)(arguments)
                    yield line, self.capsys.readouterr().out

    def ours(self, text):
        return ADDRESS.sub(lambda written: self.addresses[written[0]], text)

    def serve(self, arguments):
        at = arguments.index("--listen")
        rest = [*map(self.ours, arguments[1:at] + arguments[at + 2 :])]
        server = service(*rest, *(["--workers", "1"] if rest[0] == "cloud" else []))
        self.addresses[arguments[at + 1]] = self.running.enter_context(server).address

    def run(self, arguments):
        argv = ["placebits", *map(self.ours, arguments), *SMALLER.get(arguments[0], [])]
        with patch("sys.argv", argv), pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code, f"{argv}\n{self.capsys.readouterr().err}"


@pytest.fixture
def follow(landmark, capsys):
    with ExitStack() as running, patch.dict(os.environ):  # which simulate adds to
        yield lambda page: list(Reader(running, capsys).steps(page))


def first_answers(printed):
    """The top row of each search's table."""
    tables = [out for step, out in printed if step.startswith("placebits search")]
    return [re.search(r"─\s*\n\s*(.+?)\s{2}", table)[1] for table in tables]


def test_the_readme(follow, landmark, caplog):
    assert first_answers(follow("README.md")) == [landmark] * 2
    assert Path("tourists.run/report.html").is_file()
    assert not caplog.text


def test_the_tutorial(follow, landmark):
    printed = follow("docs/tutorial.md")
    assert first_answers(printed) == [landmark] * 3
    assert [out for step, out in printed if "Client" in step] == [f"48 {landmark}\n"]
    reports = {report.parent.name for report in Path().glob("*/report.html")}
    assert reports == {"walkers.run", "traces.run", "links.sweep", "load", "measured.run"}


def test_the_python_page(follow):
    [(_, out)] = follow("docs/python.md")
    assert re.search(r"^projection [\d.]+ 48\.0$", out, re.MULTILINE)
