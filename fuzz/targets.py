"""What is fuzzed. Each target is made in a scratch folder, and comes with valid inputs to vary."""

import asyncio
import gzip
import io
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from unittest.mock import Mock

import hpack
import numpy as np

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_cloud.learn.registry import installed_methods
from placebits_core.atlas import parse_catalog
from placebits_core.codebooks.codebook import CODERS, Codebook, parse_codebook
from placebits_core.coding.layout import unpack_layout
from placebits_core.coding.multisets import pack_multiset, unpack_multiset
from placebits_core.files import cache_folder
from placebits_core.geography import Fix
from placebits_core.inputs.collection import read_collection, read_queries
from placebits_core.vision.description import Description
from placebits_core.vision.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_core.vision.models import parse_model
from placebits_core.vision.network import Network
from placebits_core.vision.vlad import Vlad
from placebits_core.vision.vocabulary import Vocabulary
from placebits_sim.city import TINY_CITY, cached_city
from placebits_sim.loadtest import frames
from placebits_sim.loadtest.connection import Call, Connection
from placebits_sim.network.replay import Capacity
from placebits_sim.scenario import load_scenario
from placebits_sim.scenario.sections import SHIPPED
from placebits_sim.traces import read_traces
from tests.sim.test_traces_formats import SAMPLES, fit_file

Target = tuple[Callable[[bytes], object], Sequence[bytes]]

UNIVERSE = 100_000
MANIFESTS = [
    b"path,landmark,lat,lon,split,group\na.jpg,Tower,45.5,21.25,query,1\nb\\c.jpg,,,,,\n",
    b'Title\nFile;GPSLatitude;N/S;lng\nC:\\a.jpg;"45 deg 3\' 2,5""";S;21,5 E\n',
]


@cache
def _index() -> Index:
    folder = cache_folder("fuzz") / "city.index"
    if not (folder / "manifest.json").exists():
        build_index(
            cached_city(TINY_CITY).manifest, folder, BuildOptions(list(installed_methods()))
        )
    return Index.open(folder)


def _codebooks() -> list[Codebook]:
    entries = _index().manifest.regions[0].shards.values()
    return [parse_codebook(_index().store.read(entry.codebook)) for entry in entries]


def _decoder(kind: str, scratch: Path) -> Target:
    """Whatever the payload, each codebook of this kind gives terms that can be searched."""
    index, photo = _index(), read_queries(cached_city(TINY_CITY).manifest)[0]
    books = [book for book in _codebooks() if book.coder.kind == kind]

    def decode(data: bytes) -> None:
        book = books[len(data) and data[0] % len(books)]
        place, code = book.split(data[1:])
        terms = book.coder.decode(code, lambda: index.vocabulary)
        assert np.isfinite(place[:2]).all() and place.variance > 0
        assert terms is None or ((terms.ids >= 0).all() and np.isfinite(terms.weights).all())

    def sent(book: Codebook) -> bytes:
        model = index.model(file) if (file := index.model_files.get(book.model_name)) else None
        code = book.coder.encode(Description(photo.path), model)
        return book.payload(code, Fix(photo.lat, photo.lon))

    return decode, [bytes([number]) + sent(book) for number, book in enumerate(books)]


def _position(scratch: Path) -> Target:
    grids = list({book.grid for book in _codebooks() if book.grid})
    return lambda data: [grid.decode(data) for grid in grids], [b"\x40\x01", b"\xc0\x01\x02"]


def _multiset(scratch: Path) -> Target:
    def round_trip(data: bytes) -> None:
        with suppress(ValueError):
            members = unpack_multiset(data, UNIVERSE)
            assert np.array_equal(
                unpack_multiset(pack_multiset(members, UNIVERSE), UNIVERSE), members
            )

    return round_trip, [pack_multiset(np.array([3, 3, 70, 99_999]), UNIVERSE)]


def _models(scratch: Path) -> Target:
    """Any vocabulary that is accepted can be walked."""

    def parse(data: bytes) -> None:
        if isinstance(model := parse_model(data), Vocabulary):
            assert (model.quantise(steps.view(np.uint8))[0] >= 0).all()

    branches, ones = np.array([2, 2, 0, 0, 0], np.uint8), np.ones((DESCRIPTOR_BYTES, 2))
    steps = np.eye(len(branches), DESCRIPTOR_BYTES, dtype=np.int8)
    vocabulary = Vocabulary(FeatureSettings(), branches, steps)
    vlad = Vlad(FeatureSettings(), ones[:, 0], ones, ones[:2])
    return parse, [model.to_bytes() for model in (vocabulary, vlad, Network(b"onnx"))]


def _frames(scratch: Path) -> Target:
    """Whatever a server sends, no call is lost or ended twice."""

    def receive(data: bytes) -> None:
        ended: list[Call[int]] = []
        connection = Connection[int](lambda call, result: ended.append(call), ended.append)
        connection.connection_made(transport)
        for ticket in range(3):
            connection.send(Call(((":method", "POST"),), b"query", ticket == 2, ticket))
        for part in (frames.frame(frames.SETTINGS, 0, 0), data[:20], data[20:]):
            connection.data_received(part)
        connection.connection_lost(None)
        transport.reset_mock()
        assert sorted(call.ticket for call in ended) == [0, 1, 2]

    transport, frame = Mock(asyncio.Transport), frames.frame
    status = hpack.Encoder().encode([("grpc-status", "8"), ("grpc-message", "full%20up")])
    reply = frame(frames.HEADERS, 4, 1, b"\x88") + frame(frames.DATA, 8, 1, b"\1\0\0\0\0\1a\0")
    return receive, [
        reply + frame(frames.HEADERS, 5, 1) + frame(frames.HEADERS, 5, 3, status),
        frame(frames.DATA, 0, 5, b"\0\0\0\0\1a") + frame(frames.RESET, 0, 3, bytes(4)),
        frame(frames.SETTINGS, 0, 0, bytes([0, 1, 0, 0, 0, 0])) + frame(frames.GOAWAY, 0, 0),
    ]


def _file(read: Callable[[Path], object], name: str, seeds: list[bytes], scratch: Path) -> Target:
    def run(data: bytes) -> None:
        (scratch / name).unlink(missing_ok=True)  # overwriting a file makes ext4 wait for the disk
        (scratch / name).write_bytes(data)
        read(scratch / name)

    return run, seeds


def _read_sound_traces(path: Path) -> None:
    for trace in read_traces(path):
        assert trace.time_s[0] == 0 and (np.diff(trace.time_s) > 0).all()
        assert np.isfinite(trace.time_s).all() and np.isfinite(trace.outages_s).all()
        assert (abs(trace.lat) <= 90).all() and (abs(trace.lon) <= 180).all()


def _traces(seeds: list[bytes], name: str = "walk") -> Callable[[Path], Target]:
    return partial(_file, _read_sound_traces, name, seeds)


def _samples(start: str) -> list[bytes]:
    return [text.encode() for name, text in SAMPLES.items() if name.startswith(start)]


def _kmz() -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", SAMPLES["kml track"])
    return file.getvalue()


TARGETS: dict[str, Callable[[Path], Target]] = {
    **{coder.kind: partial(_decoder, coder.kind) for coder in CODERS},
    "position": _position,
    "layout": lambda scratch: (partial(unpack_layout, vocabulary_size=UNIVERSE), [bytes(8)]),
    "multiset": _multiset,
    "codebook": lambda scratch: (parse_codebook, [book.data for book in _codebooks()]),
    "model": _models,
    "catalog": lambda scratch: (parse_catalog, [_index().catalog.data]),
    "frames": _frames,
    "manifest": partial(_file, read_collection, "photos.csv", MANIFESTS),
    **{name.split()[0]: _traces(_samples(name.split()[0])) for name in SAMPLES},
    "fit": _traces([fit_file()]),
    "gzip": _traces([gzip.compress(sample) for sample in _samples("gpx")], "walk.gz"),
    "kmz": _traces([_kmz()], "walk.kmz"),
    "link": partial(_file, Capacity.read, "link", [b"0\n3\n3\n70\n", *_samples("norway")]),
    "scenario": partial(
        _file, load_scenario, "a.yaml", [path.read_bytes() for path in SHIPPED.glob("*.yaml")]
    ),
}
