"""The edge's gRPC methods. One `Phone` serves every caller, and encodes on a thread a core."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from grpc import StatusCode
from loky import cpu_count

from placebits_core.atlas import CITY_WIDE
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.positions import fix_from
from placebits_core.rpc.admission import Lane, RefusalError
from placebits_core.rpc.calls import Calls, Context
from placebits_core.rpc.logs import log
from placebits_core.rpc.metrics import Cells
from placebits_core.rpc.worker import Handlers
from placebits_core.vision.description import Description
from placebits_core.vision.photos import encode_jpeg
from placebits_edge.client import AsyncClient, drive_async
from placebits_edge.identification import identifying
from placebits_edge.service.frames import NewestFrame, RecentAnswers
from placebits_edge.steps import Compute, Encode, LinkError, Request
from placebits_proto import services_pb2 as pb

SENT, UNCHANGED, OVERTAKEN = range(3)


class Methods:
    def __init__(self, client: AsyncClient, calls: Calls, cells: Cells, max_wait_s: float) -> None:
        self._client, self._calls = client, calls
        self._frames, self._uplink_bits = cells["frames"], cells["uplink_bits"]
        self._lane = Lane(calls.backlog, max_wait_s, unit_s=0.1, width=cpu_count())
        self._threads = ThreadPoolExecutor(cpu_count())

    def handlers(self) -> Handlers:
        return {
            "Identify": self._calls.unary("Identify", pb.IdentifyRequest, self.identify),
            "IdentifyFrames": self._calls.stream("IdentifyFrames", self.identify_frames),
        }

    async def prepare(self) -> None:
        """Fetch and run the model ahead of the first photo. An edge may start before its cloud."""
        phone, noise = self._client.phone, np.random.default_rng(0).integers(256, size=(96, 96, 3))
        try:
            await drive_async(phone.enter(CITY_WIDE), self._client.call)
            if codebook := phone.codebooks.get(CITY_WIDE):
                photo = Description(encode_jpeg(noise.astype(np.uint8), quality=90))
                step = Encode(photo, codebook, phone.storage.model(codebook.model_name))
                await asyncio.to_thread(step.run)
            log("cloud reached", cloud=self._client.endpoint.address)
        except PlacebitsError as failure:
            log("cloud not ready", logging.WARNING, cause=str(failure))

    async def identify(self, request: pb.IdentifyRequest, context: Context) -> bytes:
        async def encode(step: Compute) -> bytes:
            self._lane.admit(1, context.time_remaining())
            return await self._in_turn(step)

        response = await self._answer(request, self._client.call, encode)
        self._uplink_bits[0] += response.bits
        return response.SerializeToString()

    async def identify_frames(self, context: Context) -> None:
        """A stream is never refused an answer: when the edge is busy, more frames are overtaken."""
        frames = NewestFrame(lambda: self._calls.read(context, asyncio.current_task()))
        cloud, expected = RecentAnswers(self._client.call), 0
        try:
            while frame := await frames.take():
                number, data = frame
                self._frames[OVERTAKEN] += number - expected
                expected = number + 1
                await context.write(await self._answer_frame(number, data, cloud))
        finally:
            frames.reading.cancel()

    async def _answer_frame(self, number: int, data: bytes, cloud: RecentAnswers) -> bytes:
        request = pb.IdentifyFramesRequest.FromString(data).frame
        cloud.searches = cloud.sent_bits = 0
        try:
            result = await self._answer(request, cloud.call, self._in_turn)
        except PlacebitsError as mistake:
            raise PlacebitsError(f"Frame {number}: {mistake}") from None
        result.bits, unchanged = cloud.sent_bits, not cloud.searches
        self._frames[UNCHANGED if unchanged else SENT] += 1
        self._uplink_bits[0] += result.bits
        reply = pb.IdentifyFramesResponse(frame_number=number, result=result, unchanged=unchanged)
        return reply.SerializeToString()

    async def _answer(
        self,
        request: pb.IdentifyRequest,
        call: Callable[[Request], Awaitable[object]],
        encode: Callable[[Compute], Awaitable[bytes]],
    ) -> pb.IdentifyResponse:
        """A PlacebitsError from here is the caller's mistake; the cloud's come as refusals."""
        at = fix_from(request.position) if request.HasField("position") else None
        exchange = await asyncio.to_thread(
            identifying, self._client.phone, request.photo, at, request.top, request.thumbnails
        )
        try:
            answer = await drive_async(exchange, call, encode)
        except UnreadablePhotoError:
            raise
        except PlacebitsError as failure:
            passing = isinstance(failure, LinkError)
            code = StatusCode.UNAVAILABLE if passing else StatusCode.FAILED_PRECONDITION
            raise RefusalError(code, f"The edge got no answer from its cloud. {failure}") from None
        unknown = answer.response.outcome == pb.OUTCOME_UNKNOWN
        return pb.IdentifyResponse(
            matches=answer.response.matches, unknown=unknown, bits=answer.bits
        )

    async def _in_turn(self, step: Compute) -> bytes:
        async with self._lane.turn(1):
            return await asyncio.wrap_future(self._threads.submit(step.run))
