"""An index of format 1, as the first release wrote it, which every later one must still search.

It is of eight generated photos. Never build it again: a test that fails here means that users'
indexes, or the codebooks on their phones, would stop working.
"""

import json
from pathlib import Path

import pytest

from placebits.local import LocalClient
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb

STORED = Path(__file__).with_name("format_1")
EXCHANGES = json.loads((STORED / "exchanges.json").read_text())


def test_every_file_is_whole():
    index = Index.open(STORED / "index")
    assert all(index.store.verified(file) for file in index.manifest.files())
    assert index.references().vectors.shape[0] == 8


@pytest.mark.parametrize("codec", EXCHANGES)
def test_a_payload_of_the_first_release_gets_the_same_answer(codec):
    sent = EXCHANGES[codec]
    query = pb.SearchRequest(**{key: bytes.fromhex(sent[key]) for key in ("codebook", "payload")})
    best = Cloud(Index.open(STORED / "index")).respond(query).matches[0]
    assert (best.landmark, best.score) == (sent["landmark"], pytest.approx(sent["score"], rel=1e-4))


@pytest.mark.parametrize("codec", ["projection", "boost", "thc", "jpeg", "descriptors"])
def test_todays_phone_finds_a_reference_in_it(codec):
    found = LocalClient(STORED / "index", PhoneSettings(codec)).identify(STORED / "photo.jpg")
    assert found.matches[0].landmark == EXCHANGES["thc"]["landmark"]
