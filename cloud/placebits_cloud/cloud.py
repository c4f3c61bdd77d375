"""The cloud's side of the protocol, with no transport: gRPC and the simulator both call this."""

import mmap
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from placebits_cloud.index.index import Index
from placebits_cloud.index.store import DamagedIndexError, wire_name
from placebits_cloud.search.replies import STALE
from placebits_cloud.search.shard import MemoisedShard, Shard
from placebits_core.errors import MalformedQueryError
from placebits_core.limits import MAX_CODE_BYTES, MAX_TOP
from placebits_core.positions import fix_from
from placebits_proto import services_pb2 as pb

MODEL_CHUNK_BYTES = 256 * 1024

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Method = Callable[Concatenate["Cloud", Arguments], Result]


def _outlives_a_rebuild(method: Method[Arguments, Result]) -> Method[Arguments, Result]:
    """A rebuild deletes the files that it replaces, so a missing one may only mean: look again."""

    @wraps(method)
    def guarded(self: "Cloud", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return method(self, *args, **kwargs)
        except DamagedIndexError:
            if not self.refresh():
                raise
            return method(self, *args, **kwargs)

    return guarded


class Cloud:
    """`memoise` keeps the scores of recent codes, for callers that send the same photos again."""

    def __init__(self, index: Index, memoise: bool = False) -> None:
        self._shard_kind = MemoisedShard if memoise else Shard
        self.serve(index)

    def serve(self, index: Index) -> None:
        """Answer from this index from now on."""
        self.index = index
        self._shards: dict[bytes, Shard] = {}
        self._models: dict[bytes, mmap.mmap] = {}
        self._owners = {
            wire_name(shard.codebook): (codec, number)
            for number, region in enumerate(index.manifest.regions)
            for codec, shard in region.shards.items()
        }

    def refresh(self) -> bool:
        """Take up a newer index in the same folder, and tell whether there was one."""
        latest = Index.open(self.index.folder)
        changed = latest.manifest != self.index.manifest
        if changed:
            self.serve(latest)
        return changed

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

    @_outlives_a_rebuild
    def get_catalog(self, request: pb.GetCatalogRequest) -> pb.GetCatalogResponse:
        catalog = self.index.catalog
        data = b"" if request.held == catalog.name else catalog.data
        return pb.GetCatalogResponse(name=catalog.name, data=data)

    @_outlives_a_rebuild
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

    @_outlives_a_rebuild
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

    @_outlives_a_rebuild
    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        shard = self._shards.get(query.codebook) or self.shard(query.codebook)
        if shard is None:
            return STALE
        if query.top > MAX_TOP:
            raise MalformedQueryError(f"A query may ask for at most {MAX_TOP} matches.")
        if shard.codebook.budget_bytes and len(query.payload) > MAX_CODE_BYTES:
            raise MalformedQueryError(f"This codebook's payloads end by {MAX_CODE_BYTES} bytes.")
        return shard.search(query)

    def shard(self, codebook_name: bytes) -> Shard | None:
        """The shard that a codebook belongs to, or None if the codebook is stale."""
        return self._loaded(codebook_name) if codebook_name in self._owners else None

    def _loaded(self, codebook_name: bytes) -> Shard:
        if codebook_name not in self._shards:
            self._shards[codebook_name] = self._shard_kind(self.index, *self._owners[codebook_name])
        return self._shards[codebook_name]
