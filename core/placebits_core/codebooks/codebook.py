"""A region's codebook: all that phone and cloud must share to write and read its payloads."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from placebits_core.codebooks.blank import Blank
from placebits_core.codebooks.coder import Coder
from placebits_core.codebooks.descriptors import Descriptors
from placebits_core.codebooks.histogram import Histogram
from placebits_core.codebooks.pattern_set import PatternSet
from placebits_core.codebooks.photo import Photo
from placebits_core.codebooks.product_quantiser import ProductQuantiser
from placebits_core.codebooks.projection import Projection
from placebits_core.codebooks.subspace import Subspace
from placebits_core.codebooks.word_subset import WordSubset
from placebits_core.coding.position_grid import NOWHERE, PositionGrid, Whereabouts
from placebits_core.downloads import parsing
from placebits_core.errors import PlacebitsError
from placebits_core.geography import Fix
from placebits_core.names import name_of
from placebits_core.stages import Stage
from placebits_core.vision.description import Model
from placebits_proto import codebook_pb2 as pb

CODERS: list[type[Coder]] = [
    Blank,
    Descriptors,
    Histogram,
    PatternSet,
    Photo,
    ProductQuantiser,
    Projection,
    Subspace,
    WordSubset,
]


@dataclass(frozen=True, eq=False)
class Codebook:
    codec: str
    region: int
    coder: Coder
    grid: PositionGrid | None
    model_name: bytes  # empty if the phone needs none
    layout_model_name: bytes
    budget_bytes: int  # 0 if a payload is never cut

    @cached_property
    def data(self) -> bytes:
        """What a phone downloads."""
        message = pb.Codebook(
            codec=self.codec,
            region=self.region,
            grid=self.grid.to_message() if self.grid else None,
            model=self.model_name,
            layout_model=self.layout_model_name,
            budget_bytes=self.budget_bytes,
            **{self.coder.kind: self.coder.to_message()},
        )
        return message.SerializeToString()

    @cached_property
    def name(self) -> bytes:
        return name_of(self.data)

    def phone_stages(self, model: Model[Any] | None) -> tuple[Stage, ...]:
        return (model.stages if model else ()) + self.coder.phone_stages

    def payload(self, code: bytes, fix: Fix | None, extra_bytes: int = 0) -> bytes:
        """The position, then as much of the picture's code as the budget leaves room for."""
        whole = self.grid.encode(fix) + code if self.grid else code
        return whole[: self.budget_bytes + extra_bytes] if self.budget_bytes else whole

    def split(self, payload: bytes) -> tuple[Whereabouts, bytes]:
        return self.grid.decode(payload) if self.grid else (NOWHERE, payload)


@lru_cache(maxsize=1024)  # a simulated fleet shares one copy of each
@parsing("codebook")
def parse_codebook(data: bytes) -> Codebook:
    message = pb.Codebook.FromString(data)
    coder = next((coder for coder in CODERS if coder.kind == message.WhichOneof("kind")), None)
    if coder is None:
        raise PlacebitsError(f"Codec {message.codec!r} came after this release. Upgrade placebits.")
    codebook = Codebook(
        message.codec,
        message.region,
        coder.from_message(getattr(message, coder.kind)),
        PositionGrid.from_message(message.grid) if message.HasField("grid") else None,
        message.model,
        message.layout_model,
        message.budget_bytes,
    )
    # The name belongs to the bytes received, which another protobuf build might order otherwise.
    vars(codebook)["data"] = data
    return codebook
