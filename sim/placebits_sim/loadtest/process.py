"""A sending process. Its one argument is the descriptor of its pipe, and it ends with the pipe."""

import asyncio
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread

import uvloop

from placebits_sim.loadtest.messages import Plan, Renewed, Stop
from placebits_sim.loadtest.sender import Sender


async def serve(pipe: Connection) -> None:
    """Threads work the pipe, so that a busy parent never holds up the schedule."""
    writer = ThreadPoolExecutor(1)

    def tell(message: object) -> None:
        writer.submit(pipe.send, message)

    sender, loop = Sender(pipe.recv(), tell), asyncio.get_running_loop()
    plans: asyncio.Queue[Plan] = asyncio.Queue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                match pipe.recv():
                    case Plan() as plan:
                        loop.call_soon_threadsafe(plans.put_nowait, plan)
                    case Renewed() as renewed:
                        loop.call_soon_threadsafe(sender.renew, renewed)
                    case Stop():
                        loop.call_soon_threadsafe(sender.stop)
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    await sender.channel.settled()
    gc.freeze()  # a collection that walked the libraries' objects would show as latency
    tell(None)
    while True:
        await sender.run(await plans.get())


if __name__ == "__main__":
    with suppress(EOFError):
        uvloop.run(serve(Connection(int(sys.argv[1]))))
