"""The steps that a phone's exchange asks of whoever drives it.

The exchange itself does no I/O and reads no clock, so the same code runs on gRPC, in one process
and in the simulator. It yields a step, and the driver sends back the step's result: the bytes of
a computation, nothing after a wait, or the cloud's response to a request. A call that fails is
thrown in as a LinkError.
"""

import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar, cast

from placebits_core.codebooks.codebook import Codebook
from placebits_core.coding.layout import pack_layout
from placebits_core.errors import PlacebitsError
from placebits_core.stages import Stage
from placebits_core.vision.description import Description, Model
from placebits_core.vision.vocabulary import Vocabulary
from placebits_proto import services_pb2 as pb

Result = TypeVar("Result")


class LinkError(PlacebitsError):
    """A call that got no answer, and might get one if it were made again."""


class Encode(NamedTuple):
    """Work out a picture's code. Equal steps have equal results, so a driver may memoise them."""

    photo: Description
    codebook: Codebook
    model: Model[Any] | None

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.codebook.phone_stages(self.model)

    def run(self) -> bytes:
        return self.codebook.coder.encode(self.photo, self.model)


class Lay(NamedTuple):
    """Work out a picture's layout. A stage already run on this photo is not run again."""

    photo: Description
    vocabulary: Vocabulary
    max_bytes: int

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.vocabulary.stages

    def run(self) -> bytes:
        return pack_layout(self.photo.under(self.vocabulary), self.vocabulary.size, self.max_bytes)


class Wait(NamedTuple):
    seconds: float


Compute = Encode | Lay
Request = pb.GetCatalogRequest | pb.GetModelRequest | pb.GetCodebookRequest | pb.SearchRequest
Step = Compute | Wait | Request
Exchange = Generator[Step, Any, Result]


def run(step: Compute) -> bytes:
    return step.run()


def drive(
    exchange: Exchange[Result],
    call: Callable[[Request], object],
    compute: Callable[[Compute], bytes] = run,
) -> Result:
    """Run an exchange to its end on this thread, making each request through `call`."""
    try:
        step = next(exchange)
        while True:
            result: object = None
            try:
                if isinstance(step, Wait):
                    time.sleep(step.seconds)
                else:
                    result = compute(step) if isinstance(step, Compute) else call(step)
            except LinkError as failure:
                step = exchange.throw(failure)
            else:
                step = exchange.send(result)
    except StopIteration as end:
        return cast(Result, end.value)
