"""Each RPC."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import peer_opencv, servers
from benchmarks.inputs import LARGE, Inputs
from benchmarks.rows import Row, duration
from benchmarks.servers import BATCH, CLOUD, EDGE, Rpc, Server
from benchmarks.timing import side_by_side
from placebits_cloud.index.index import Index
from placebits_core.inputs.listing import PhotoRecord
from placebits_proto import services_pb2 as pb

EMPTY = "Empty handler"


def rows(inputs: Inputs) -> Iterator[Row]:
    with servers.cloud(inputs.index) as cloud:
        yield from _cloud_rows(cloud, inputs.index, inputs.queries, "city")
        with servers.edge(cloud) as edge:
            yield from _edge_rows(edge, inputs.queries[0].path, "a query photo")
            yield from _edge_rows(edge, inputs.camera_photo, "12 megapixels")
    large, queries = inputs.generated_index(LARGE), inputs.generated_queries(LARGE)
    with servers.cloud(large) as cloud:
        yield from _cloud_rows(cloud, large, queries, f"{LARGE:,} photos")


def _cloud_rows(
    cloud: Server, index: Path, photos: Sequence[PhotoRecord], size: str
) -> Iterator[Row]:
    pool = servers.workload(cloud, photos)
    models = [pb.GetModelRequest(name=name) for name in Index.open(index).model_files]
    search, session, batch = (
        servers.searching(mode, servers.searches_of(pool)) for mode in ("unary", "stream", "batch")
    )
    downloads = [
        Rpc(CLOUD, "GetCatalog", [pb.GetCatalogRequest().SerializeToString()]),
        Rpc(CLOUD, "GetCodebook", [each.download for each in pool.encoded]),
        Rpc(CLOUD, "GetModel", [model.SerializeToString() for model in models]),
    ]
    yield (single := _row(search, cloud, size))
    batched = _row(batch, cloud, size)
    yield Row(
        f"{batched.what}: one of {BATCH}",
        batched.ours_s / BATCH,
        f"{EMPTY}, one query a call",
        single.peer_s,
        f"{BATCH / batched.ours_s:,.0f} a CPU-second; an empty call as large takes "
        f"{duration(batched.peer_s)}",
    )
    for rpc in (session, *downloads):
        yield _row(rpc, cloud, size)


def _row(rpc: Rpc, server: Server, size: str) -> Row:
    ours_s, empty_s, reply_bytes = rpc.beside_empty(server)
    note = f"{1 / ours_s:,.0f} a CPU-second; replies of {reply_bytes:,} bytes"
    return Row(f"`{rpc.method}`, {size}", ours_s, EMPTY, empty_s, note)


def _edge_rows(edge: Server, photo: Path, size: str) -> Iterator[Row]:
    request = pb.IdentifyRequest(photo=photo.read_bytes())
    frame = pb.IdentifyFramesRequest(frame=request)
    (sift_s,) = side_by_side(partial(peer_opencv.sift, photo))
    for rpc in (
        Rpc(EDGE, "Identify", [request.SerializeToString()], callers=1),
        Rpc(EDGE, "IdentifyFrames", [frame.SerializeToString()], streams=True, callers=1),
    ):
        row = _row(rpc, edge, size)
        yield Row(row.what, row.ours_s, f"{EMPTY} and OpenCV's SIFT", row.peer_s + sift_s)
