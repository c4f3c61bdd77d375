"""A grpc.aio server with one method, whose handler does nothing but reply.

Usage: python -m benchmarks.peer_grpc SERVICE METHOD unary|stream REPLY_BYTES
"""

import json
import sys
from collections.abc import AsyncIterator

import grpc
import uvloop


async def serve(service: str, method: str, kind: str, reply: bytes) -> None:
    async def once(request: bytes, context: object) -> bytes:
        return reply

    async def each(requests: AsyncIterator[bytes], context: object) -> AsyncIterator[bytes]:
        async for _ in requests:
            yield reply

    handler = {
        "unary": grpc.unary_unary_rpc_method_handler(once),
        "stream": grpc.stream_stream_rpc_method_handler(each),
    }[kind]
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(service, {method: handler})],
        options=[("grpc.max_receive_message_length", -1)],
    )
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(json.dumps({"address": f"127.0.0.1:{port}", "workers": []}), flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:4], bytes(int(sys.argv[4]))))
