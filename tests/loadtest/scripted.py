"""A cloud in the test's own process, whose searches a test can slow, spoil or refuse."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock

import grpc

from placebits_cloud.cloud import Cloud
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import add_CloudServiceServicer_to_server


class ScriptedCloud:
    """It has one worker. `script(number, response, context)` sees the searches of the load,
    counted from 1, and not those that a phone makes at rest."""

    def __init__(self, index, script):
        self.cloud, self.script, self.searches, self._worker = Cloud(index), script, 0, Lock()

    def search(self, query, context):
        with self._worker:
            response = self.cloud.respond(query)
            if dict(context.invocation_metadata())["user-agent"] == "placebits-loadtest":
                self.searches += 1
                self.script(self.searches, response, context)
            return response

    def download(self, request, context):
        return self.cloud.respond(request)

    def batch(self, batch, context):
        return pb.BatchSearchResponse(results=[self.search(q, context) for q in batch.queries])

    def session(self, messages, context):
        for message in messages:
            if message.HasField("query"):
                yield pb.SessionResponse(result=self.search(message.query, context))
            else:
                yield pb.SessionResponse(codebook=self.download(message.place, context))

    GetCatalog = GetModel = GetCodebook = download
    Search, BatchSearch, Session = search, batch, session


@contextmanager
def scripted_cloud(index, script=lambda number, response, context: None, options=()):
    cloud, server = (
        ScriptedCloud(index, script),
        grpc.server(ThreadPoolExecutor(256), options=options),
    )
    add_CloudServiceServicer_to_server(cloud, server)
    cloud.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    cloud.server = server
    server.start()
    try:
        yield cloud
    finally:
        server.stop(0)
