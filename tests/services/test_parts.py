"""The pieces of the services that need no server."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from types import SimpleNamespace

import pytest

from placebits_core.names import name_of
from placebits_core.rpc import logs
from placebits_core.rpc.admission import REFUSALS_PER_S, Lane, RefusalError
from placebits_core.rpc.metrics import Family, Tally
from placebits_edge.disk_cache import DiskCache


@pytest.fixture(scope="module")
def model(index):
    data = index.store.read(index.manifest.vocabulary)
    return name_of(data), data


def test_a_download_resumes_in_a_later_run(model, tmp_path):
    name, data = model
    DiskCache(tmp_path).extend_model(name, data[:1000], len(data))
    later = DiskCache(tmp_path)
    assert (later.model(name), later.model_bytes(name)) == (None, 1000)
    later.extend_model(name, data[1000:], len(data))
    assert later.model(name).name == DiskCache(tmp_path).model(name).name == name


def test_a_damaged_chunk_is_fetched_again_from_there(model, tmp_path):
    (name, data), cache = model, DiskCache(tmp_path)
    for chunk in (data[:1000], data[1000:]):
        cache.extend_model(name, chunk, len(data))
    last = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    last.write_bytes(last.read_bytes()[:-1])
    later = DiskCache(tmp_path)
    assert (later.model(name), later.model_bytes(name)) == (None, 1000)


def test_a_model_that_does_not_match_its_name_is_not_kept(tmp_path):
    cache = DiskCache(tmp_path)
    for chunk in (b"not ", b"this"):
        cache.extend_model(b"123456", chunk, 8)
    assert (cache.model(b"123456"), cache.model_bytes(b"123456")) == (None, 0)
    assert not list(tmp_path.iterdir())


def test_the_least_recently_used_go_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_bytes(bytes(9000))
    cache = DiskCache(tmp_path, capacity_bytes=2500)
    for age, key in enumerate("ab"):
        cache.keep(key, bytes(1000))
        os.utime(tmp_path / f"{key}.download", (age, age))
    cache.recall("a")
    cache.keep("../c", bytes(1000))
    assert [bool(cache.recall(key)) for key in ("a", "b", "../c")] == [True, False, True]
    assert len(list(tmp_path.iterdir())) == 3
    assert (tmp_path / "notes.txt").exists()


def test_a_cache_that_cannot_be_written_warns_once_and_still_works(model, tmp_path, caplog):
    (tmp_path / "file").touch()
    (name, data), cache = model, DiskCache(tmp_path / "file")
    for chunk in (data[:1000], data[1000:]):
        cache.extend_model(name, chunk, len(data))
    assert cache.model(name).name == name
    assert len(caplog.records) == 1


def test_a_lane_refuses_by_the_seconds_of_work_ahead():
    async def check():
        lane = Lane(SimpleNamespace(waited_s=lambda: 0), max_wait_s=1, unit_s=0.1)
        lane.admit(1000, remaining_s=0.001)  # idle
        async with lane.turn(9):
            lane.admit(1000, remaining_s=None)
            lane.admit(1, remaining_s=1.6)
            with pytest.raises(RefusalError):
                lane.admit(1, remaining_s=1.4)  # 1.5 × (0.9 + 0.1) s
            waiting = asyncio.create_task(lane.turn(2).__aenter__())
            await asyncio.sleep(0)
            with pytest.raises(RefusalError):
                lane.admit(1, remaining_s=None)
            waiting.cancel()  # its caller has gone
            await asyncio.wait([waiting])
            assert lane.wait_s == pytest.approx(0.9)
        assert lane.wait_s == 0

    asyncio.run(check())


def test_a_lane_counts_the_time_that_a_call_spent_inside_grpc():
    def admitted(waited_s, remaining_s=None):
        backlog.waited_s = lambda: waited_s
        with suppress(RefusalError):
            return lane.admit(1, remaining_s) is None
        return False

    lane = Lane(backlog := SimpleNamespace(), max_wait_s=1, unit_s=0.1)
    assert [admitted(0.9), admitted(1.1)] == [True, False]
    assert [admitted(0.3, remaining_s=0.5), admitted(0.3, remaining_s=0.4)] == [True, False]
    # With no work done between them, refusals run out, except of what cannot be done in time.
    assert [admitted(1.1) for _ in range(300)].count(False) == REFUSALS_PER_S - 2
    assert not admitted(1.1, remaining_s=0.19)


def test_a_scrape_sums_the_workers_and_forgets_a_dead_ones_gauges():
    families = [Family("a", "counter", "", {"x": "pq", "y": "rs"}), Family("b", "gauge", "")]
    tally = Tally([*families, Family("c", "histogram", "")], workers=2)
    for worker in range(2):
        row = tally.row(worker)
        row["a"][2], row["b"][0], row["c"][worker], row["c"][-1] = 1 + worker, 5, 1, 0.5
    tally.clear_gauges(0)
    counter, gauge, histogram = (metric.samples for metric in tally.collect())
    assert [(each.labels, each.value) for each in counter if each.value] == [
        ({"x": "q", "y": "r"}, 3)
    ]
    assert gauge[0].value == 5
    assert [each.value for each in histogram[:3] + histogram[-2:]] == [1, 2, 2, 2, 1]


def test_a_logged_exception_keeps_its_place_and_loses_its_text():
    try:
        float("45.7517N")
    except ValueError as failure:
        record = logging.makeLogRecord({"levelname": "ERROR", "exc_info": (None, failure, None)})
    line = logs._JsonLines().format(record)
    assert json.loads(line)["exception"] == "ValueError"
    assert "test_parts.py" in line
    assert "45.7517" not in line
