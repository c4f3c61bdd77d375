"""The phone's whole exchange with the cloud, written once as generators of steps."""

from typing import Any, NamedTuple

from placebits_core.atlas import CITY_WIDE, Catalog, parse_catalog, point_of
from placebits_core.codebooks.codebook import Codebook, parse_codebook
from placebits_core.errors import PlacebitsError
from placebits_core.geography import Fix
from placebits_core.names import name_of
from placebits_core.vision.description import Description, Model
from placebits_core.vision.vocabulary import Vocabulary
from placebits_edge.settings import DownloadPolicy, PhoneSettings
from placebits_edge.steps import Encode, Exchange, Lay, LinkError, Request, Wait
from placebits_edge.storage import CodebookCache, Storage
from placebits_proto import services_pb2 as pb

STALE_RETRIES = 4  # replicas may disagree for a moment while an index is being replaced
WANTS_MORE = (pb.OUTCOME_NEED_MORE_BITS, pb.OUTCOME_NEED_LAYOUT)


class StaleError(LinkError):
    """The index changed under the phone."""

    def __init__(self) -> None:
        super().__init__("The cloud's index keeps changing. Do all replicas serve the same one?")


class Answer(NamedTuple):
    query: pb.SearchRequest  # as last sent
    response: pb.SearchResponse
    bits: int  # of payload and layout, over every round


def _current(response: pb.SearchResponse) -> pb.SearchResponse:
    if response.outcome == pb.OUTCOME_STALE:
        raise StaleError
    return response


class Phone:
    __slots__ = ("catalog", "codebooks", "region", "settings", "storage")

    def __init__(
        self, settings: PhoneSettings, storage: Storage, catalog: Catalog | None = None
    ) -> None:
        self.settings, self.storage, self.catalog = settings, storage, catalog
        self.codebooks = CodebookCache(settings.cache_bytes)
        self.region = CITY_WIDE

    def identify(
        self,
        photo: Description,
        fix: Fix | None,
        top: int = 0,
        thumbnails: bool = False,
        region: int | None = None,
    ) -> Exchange[Answer]:
        """One query, from shutter to answer. `region` saves locating a fix already located."""
        told = fix if self.settings.send_position else None
        for _ in range(STALE_RETRIES):
            known = self.catalog  # another of this phone's queries may replace it meanwhile
            try:
                if region is None:
                    region = self.locate(self.catalog or (yield from self._fetch_catalog()), fix)
                codebook = self.codebooks.get(region) or (yield from self._fetch_codebook(region))
                needed = codebook.model_name
                model = self.storage.model(needed) or (yield from self._fetch_model(needed))
                code = yield Encode(photo, codebook, model)
                payload, spare_bytes = codebook.payload(code, told), self.settings.refine_bytes
                query = pb.SearchRequest(codebook=codebook.name, payload=payload)
                if top or thumbnails or spare_bytes:  # a field takes as long to set to its default
                    query.top, query.thumbnails, query.spare_bytes = top, thumbnails, spare_bytes
                answer = Answer(query, _current((yield from self._call(query))), 8 * len(payload))
                while answer.response.outcome in WANTS_MORE:
                    answer = yield from self._refine(answer, photo, codebook, code, told)
                return answer
            except StaleError:
                latest = yield from self._catch_up(region)
                if not known or known.name != latest.name:
                    region = None
        raise StaleError

    def locate(self, catalog: Catalog, fix: Fix | None) -> int:
        """The region to query in."""
        atlas, slack_m = catalog.atlas, self.settings.hysteresis_m
        nearby = atlas.around(point_of(fix), slack_m).tolist() if fix and slack_m else []
        return self.choose(atlas.region_at(fix), nearby)

    def choose(self, region: int, nearby: list[int]) -> int:
        """Take up a fix's own region, unless the present one is still within the hysteresis."""
        if self.region not in nearby:
            self.region = region
        return self.region

    def start(self) -> Exchange[None]:
        """What the policy downloads when the app opens."""
        catalog = self.catalog or (yield from self._fetch_catalog())
        if self.settings.policy is DownloadPolicy.AT_START:
            yield from self._stock([*catalog.atlas.regions, CITY_WIDE])

    def enter(self, region: int) -> Exchange[None]:
        """What the policy downloads on crossing into a region."""
        self.region = region
        if self.settings.policy is not DownloadPolicy.AT_QUERY and region not in self.codebooks:
            yield from self._download(region)
            yield from self.radio_up()

    def radio_up(self) -> Exchange[None]:
        """What the policy downloads when other traffic has just paid for waking the radio."""
        if self.settings.policy is DownloadPolicy.PREFETCH and self.catalog:
            yield from self._stock(self.catalog.atlas.neighbours.get(self.region, []))

    def _refine(
        self, unsure: Answer, photo: Description, codebook: Codebook, code: bytes, fix: Fix | None
    ) -> Exchange[Answer]:
        """Ask again with what the cloud wants. It keeps nothing, so the payload goes again too."""
        query, wanted = pb.SearchRequest(), unsure.response.wanted_bytes
        if not 0 < wanted <= unsure.query.spare_bytes:
            raise PlacebitsError("The cloud asked for more bytes than the phone offered.")
        query.CopyFrom(unsure.query)
        if unsure.response.outcome == pb.OUTCOME_NEED_MORE_BITS:
            query.payload = codebook.payload(code, fix, wanted)
        else:
            needed = codebook.layout_model_name
            vocabulary = self.storage.model(needed) or (yield from self._fetch_model(needed))
            assert isinstance(vocabulary, Vocabulary)
            query.layout = yield Lay(photo, vocabulary, wanted)
        sent_bytes = len(query.payload) + len(query.layout)
        query.spare_bytes = max(query.spare_bytes - max(sent_bytes, wanted), 0)
        return Answer(query, _current((yield from self._call(query))), unsure.bits + 8 * sent_bytes)

    def _stock(self, regions: list[int]) -> Exchange[None]:
        for region in regions:
            if region not in self.codebooks and self.codebooks.has_room():
                yield from self._download(region)

    def _download(self, region: int) -> Exchange[None]:
        """Fetch ahead of need. If the index has changed, the next query will fetch instead."""
        try:
            needed = (yield from self._fetch_codebook(region)).model_name
            if not self.storage.model(needed):
                yield from self._fetch_model(needed)
        except StaleError:
            yield from self._catch_up(region)

    def _catch_up(self, region: int | None) -> Exchange[Catalog]:
        """Drop what has gone stale, and return the cloud's catalog."""
        if region is not None:
            self.codebooks.discard(region)
        before, after = self.catalog, (yield from self._fetch_catalog())
        if before is None or before.name != after.name:
            self.codebooks, self.region = CodebookCache(self.settings.cache_bytes), CITY_WIDE
        return after

    def _fetch_catalog(self) -> Exchange[Catalog]:
        held = self.catalog.data if self.catalog else self.storage.recall("catalog")
        response = yield from self._call(pb.GetCatalogRequest(held=held and name_of(held)))
        self.catalog = parse_catalog(self._received("catalog", response, held))
        return self.catalog

    def _fetch_codebook(self, region: int) -> Exchange[Codebook]:
        catalog = self.catalog or (yield from self._fetch_catalog())
        key = f"{catalog.name.hex()} {self.settings.codec} {region}"
        held = self.storage.recall(key)
        request = pb.GetCodebookRequest(
            codec=self.settings.codec,
            region=region,
            catalog=catalog.name,
            held=held and name_of(held),
        )
        response = yield from self._call(request)
        if response.stale:
            raise StaleError
        codebook = parse_codebook(self._received(key, response, held))
        self.codebooks.add(codebook)
        return codebook

    def _received(
        self, key: str, response: pb.GetCatalogResponse | pb.GetCodebookResponse, held: bytes
    ) -> bytes:
        """The bytes that a response names: those in it, or those that the phone holds."""
        data = response.data or held
        if name_of(data) != response.name:
            raise PlacebitsError("A download from the cloud does not match its name.")
        if data is not held:
            self.storage.keep(key, data)
        return data

    def _fetch_model(self, name: bytes) -> Exchange[Model[Any] | None]:
        """Download in chunks, from wherever an earlier try stopped."""
        while name and not self.storage.model(name):
            offset = self.storage.model_bytes(name)
            response = yield from self._call(pb.GetModelRequest(name=name, offset=offset))
            if response.stale:
                raise StaleError
            if offset == self.storage.model_bytes(name) and not self.storage.model(name):
                # Otherwise another of this phone's queries got the chunk first.
                self.storage.extend_model(name, response.data, response.total_bytes)
                if self.storage.model_bytes(name) <= offset and not self.storage.model(name):
                    raise PlacebitsError("The model from the cloud does not match its name.")
        return self.storage.model(name)

    def _call(self, request: Request) -> Exchange[Any]:
        for retry in range(self.settings.attempts - 1):
            try:
                return (yield request)
            except LinkError:
                yield Wait(self.settings.backoff_s * 2**retry)
        return (yield request)
