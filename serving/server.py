"""A small server for development and tests. In production, use `tensorflow_model_server`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import grpc
from tensorflow_serving.apis.model_service_pb2_grpc import add_ModelServiceServicer_to_server
from tensorflow_serving.apis.prediction_service_pb2_grpc import add_PredictionServiceServicer_to_server

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.outputs import PathLike
from serving.catalog import Catalog
from serving.folder import check_exports
from serving.limits import MAX_BATCH, MAX_CALLS
from serving.service import Service
from serving.tensors import MESSAGE_OPTIONS

THREADS = 4
POLL_SECONDS = 1.0


class Server:
    """Serves every version in a models folder from threads of this process, and follows changes to the folder.

        with Server("models", port=0) as server, Client(server.address, "cvs_fusion") as client: ...

    Args:
        port: 0 takes any free port.
        credentials: For TLS, from `grpc.ssl_server_credentials`.
        max_batch: The most items in a request. A larger one is refused with INVALID_ARGUMENT.
        max_calls: The most calls that run or wait at once. Others get RESOURCE_EXHAUSTED, as they do from
            TensorFlow Serving when its threads are taken.

    Attributes:
        address: HOST:PORT.
    """

    def __init__(
        self,
        models: PathLike = "models",
        port: int = 8500,
        host: str = "127.0.0.1",
        credentials: grpc.ServerCredentials | None = None,
        max_batch: int = MAX_BATCH,
        max_calls: int = MAX_CALLS,
    ) -> None:
        check_exports(Path(models))
        self._catalog = Catalog(Path(models))
        self._threads = ThreadPoolExecutor(THREADS)
        # By default gRPC shares a port that is in use, and calls then reach either server.
        options = (*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0))
        self._server = grpc.server(self._threads, options=options, maximum_concurrent_rpcs=max_calls)
        service = Service(self._catalog, max_batch)
        add_PredictionServiceServicer_to_server(service, self._server)
        add_ModelServiceServicer_to_server(service, self._server)
        host = f"[{host.strip('[]')}]" if ":" in host else host
        try:
            if credentials is None:
                port = self._server.add_insecure_port(f"{host}:{port}")
            else:
                port = self._server.add_secure_port(f"{host}:{port}", credentials)
        except RuntimeError as error:
            raise InputError(f"Cannot listen on {host}:{port}. If it is in use, give another --port.") from error
        self.address = f"{host}:{port}"
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        # Calls that come while the models load wait for them, so a client may be started along with the server.
        self._server.start()
        try:
            self._catalog.load()
        except BaseException:
            self._stop()
            raise
        self._watcher.start()

    def wait(self) -> None:
        """Block until the server is closed."""
        self._stopped.wait()

    def close(self) -> None:
        """Stop at once. Calls in progress fail, and clients try them again."""
        self._stop()
        self._watcher.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _stop(self) -> None:
        self._stopped.set()
        self._server.stop(grace=None).wait()
        self._threads.shutdown(cancel_futures=True)

    def _watch(self) -> None:
        reported = None
        while not self._stopped.wait(POLL_SECONDS):
            try:
                self._catalog.refresh()
            except (InputError, OSError) as error:
                if str(error) != reported:
                    log.warning("The served models stay as they were: %s", error)
                reported = str(error)
