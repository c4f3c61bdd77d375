"""The cloud's side of the protocol, with no transport: gRPC and the simulator both call this."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import suppress

from placebits_cloud.index.index import Index
from placebits_cloud.index.store import DamagedIndexError, wire_name
from placebits_cloud.search.express import EXPRESS, NO_TICKET
from placebits_cloud.search.replies import STALE
from placebits_cloud.search.shard import MemoisedShard, Shard
from placebits_cloud.search.shelf import Shelf
from placebits_core.errors import MalformedQueryError
from placebits_core.positions import fix_from
from placebits_proto import services_pb2 as pb

MODEL_CHUNK_BYTES = 256 * 1024


class Cloud:
    """`memoise` keeps the scores of recent codes, for callers that send the same photos again."""

    def __init__(self, index: Index, memoise: bool = False) -> None:
        self._shard_kind = MemoisedShard if memoise else Shard
        self.serve(index)

    def serve(self, index: Index) -> None:
        """Answer from this index from now on."""
        self.index = index
        # Apart, so that thumbnails crowd out no shard, and no shard keeps its own shelf alive.
        self._shelf, self._pictures = Shelf(), Shelf()
        self._models: dict[bytes, mmap.mmap] = {}
        self._owners = {
            wire_name(shard.codebook): (codec, number)
            for number, region in enumerate(index.manifest.regions)
            for codec, shard in region.shards.items()
        }

    def respond(self, request: object) -> object:
        """The response to a request of any kind, for a phone in this process."""
        match request:
            case pb.SearchRequest():
                return pb.SearchResponse.FromString(self.search(request))
            case pb.GetCodebookRequest():
                return self.get_codebook(request)
            case pb.GetModelRequest():
                return self.get_model(request)
            case pb.GetCatalogRequest():
                return self.get_catalog(request)
        raise TypeError(request)

    def get_catalog(self, request: pb.GetCatalogRequest) -> pb.GetCatalogResponse:
        catalog = self.index.catalog
        data = b"" if request.held == catalog.name else catalog.data
        return pb.GetCatalogResponse(name=catalog.name, data=data)

    def get_model(self, request: pb.GetModelRequest) -> pb.GetModelResponse:
        file = self.index.model_files.get(request.name)
        if file is None:
            return pb.GetModelResponse(stale=True)
        if request.name not in self._models:
            with self.index.store.verified(file).open("rb") as stream:
                self._models[request.name] = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        model, start = self._models[request.name], request.offset
        if start >= len(model):
            raise MalformedQueryError(f"The offset is beyond the model's {len(model)} bytes.")
        chunk = model[start : start + MODEL_CHUNK_BYTES]
        return pb.GetModelResponse(data=chunk, total_bytes=len(model))

    def get_codebook(self, request: pb.GetCodebookRequest) -> pb.GetCodebookResponse:
        index, region = self.index, request.region
        if request.HasField("position"):
            region = index.catalog.atlas.region_at(fix_from(request.position))
        elif request.catalog and request.catalog != index.catalog.name:
            return pb.GetCodebookResponse(stale=True)
        if region >= len(index.manifest.regions):
            raise MalformedQueryError(f"The regions are 0 to {len(index.manifest.regions) - 1}.")
        entry = index.shard_entry(index.codec(request.codec), region)
        name = wire_name(entry.codebook)
        data = b"" if request.held == name else self._loaded(name).codebook.data
        return pb.GetCodebookResponse(name=name, data=data, region=region)

    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        shard = self._shelf.items.get(query.codebook) or self.shard(query.codebook)
        return shard.search(query) if shard else STALE

    def search_many(self, queries: Iterable[pb.SearchRequest]) -> Iterator[bytes]:
        """A reply for each, in order. A costly query gets an empty one, and is left to `search`."""
        queries, loaded = list(queries), self._shelf.items.get
        shards = [loaded(query.codebook) or self.shard(query.codebook) for query in queries]
        pairs = zip(queries, shards, strict=True)
        replies = EXPRESS.answer_many(
            [shard.ticket(query) if shard else NO_TICKET for query, shard in pairs]
        )
        return iter(replies) if all(replies) else map(_or_in_steps, replies, queries, shards)

    def shard(self, codebook_name: bytes) -> Shard | None:
        """The shard that a codebook belongs to, or None if the codebook is stale."""
        return self._loaded(codebook_name) if codebook_name in self._owners else None

    def loading_ahead(self) -> Iterator[None]:
        """Load the default codec's regions, one a step, for as long as that crowds out nothing.

        Left to their first queries, a thousand regions would hold up a busy server for seconds."""
        codec = self.index.codec()
        for region in self.index.manifest.regions:
            if self._shelf.is_half_full:
                return
            with suppress(DamagedIndexError):  # which a query there will be told
                self._loaded(wire_name(region.shards[codec].codebook))
            yield

    def _loaded(self, name: bytes) -> Shard:
        index, shelves = self.index, (self._shelf, self._pictures)
        return self._shelf.get(name, lambda: self._shard_kind(index, *self._owners[name], *shelves))


def _or_in_steps(reply: bytes, query: pb.SearchRequest, shard: Shard | None) -> bytes:
    if shard is None:
        return STALE
    return reply or (b"" if shard.is_costly(query) else shard.search_in_steps(query))


class FollowingCloud(Cloud):
    """For one thread, whose index may be rebuilt under it."""

    def refresh(self) -> bool:
        """Take up a newer index in the same folder, and tell whether there was one."""
        latest = Index.open(self.index.folder)
        changed = latest.manifest != self.index.manifest
        if changed:
            self.serve(latest)
        return changed

    def respond(self, request: object) -> object:
        try:
            return super().respond(request)
        except DamagedIndexError:  # a rebuild deletes the files that it replaces
            if not self.refresh():
                raise
            return super().respond(request)


def warmed(index: Index) -> Cloud:
    """A cloud that has searched its smallest region, so that no query waits for the compiler."""
    cloud = Cloud(index)
    cloud.get_catalog(pb.GetCatalogRequest())
    for entry in min(index.manifest.regions, key=lambda region: region.photos).shards.values():
        name = wire_name(entry.codebook)
        shard = cloud.shard(name)
        assert shard
        for code in (b"", b"\x55", b"\1\1\1\1"):  # each is a code under some codec
            payload = shard.codebook.payload(code, None)
            for layout in (b"", bytes(16)):
                with suppress(MalformedQueryError):
                    cloud.search(pb.SearchRequest(codebook=name, payload=payload, layout=layout))
    return cloud
