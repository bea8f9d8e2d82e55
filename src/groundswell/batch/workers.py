"""Running tasks on this machine's cores or on a Dask cluster, through one kind of executor."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from importlib import import_module
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from groundswell.errors import InputError
from groundswell.version import __version__

_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")
_CONNECT_SECONDS = 10
_KILLED = "Its worker was killed, perhaps for want of memory. Try fewer workers, or fewer draws."


class Cores:
    """Up to ``count`` processes. This one works too, so a small batch never waits for the rest."""

    def __init__(self, count: int | None) -> None:
        import loky

        self._count = count or loky.cpu_count()
        self._helpers = 0
        self._pool: Any = None

    def expect(self, tasks: int) -> None:
        """Start the helpers, which load their libraries while we load ours."""
        if not self._pool and min(self._count, tasks) > 1:
            self._start(min(self._count, tasks) - 1)

    def _start(self, helpers: int) -> None:
        import loky

        self.close()
        self._helpers = helpers
        self._pool = loky.ProcessPoolExecutor(
            helpers, initializer=_prepare, initargs=[os.getpid()], env=_ONE_THREAD
        )
        self._ready = self._pool.submit(int)

    def run(self, work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        """Each task with its result, or with the error that it raised."""
        running: dict[Future[Any], Any] = {}

        def collect(futures: Iterable[Future[Any]]) -> Iterator[tuple[Any, Any]]:
            for future in futures:
                if not isinstance(future.exception(), BrokenExecutor):
                    yield running.pop(future), future.exception() or future.result()
            if any(
                each.done() and isinstance(each.exception(), BrokenExecutor) for each in running
            ):
                # One crash takes the whole pool, so each of its tasks is tried again alone.
                for task in [running.pop(future) for future in list(running)]:
                    self._start(self._helpers)
                    again = self._pool.submit(work, task)
                    crashed = isinstance(again.exception(), BrokenExecutor)
                    error = ChildProcessError(_KILLED) if crashed else again.exception()
                    yield task, error or again.result()
                self._start(self._helpers)

        for task in tasks:
            yield from collect([future for future in running if future.done()])
            if self._pool and self._ready.done() and len(running) < 2 * self._helpers:
                running[_attempt(self._pool.submit, work, task)] = task
            else:
                running[_attempt(_here, work, task)] = task
        while running:
            yield from collect(wait(running, return_when=FIRST_COMPLETED).done)

    def close(self) -> None:
        """Stop the helpers, finished or not."""
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def _here(work: Callable[[Any], Any], task: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(work(task))
    return future


def _attempt(submit: Callable[..., Future[Any]], *arguments: Any) -> Future[Any]:
    try:
        return submit(*arguments)
    except Exception as error:  # Whatever one task does, the others go on.
        future: Future[Any] = Future()
        future.set_exception(error.with_traceback(None))
        return future


def _prepare(caller: int) -> None:
    # Ctrl-C reaches the whole process group, and only the caller should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import psutil

    def leave_with_caller() -> None:
        psutil.wait_procs([psutil.Process(caller)])
        os._exit(1)

    Thread(target=leave_with_caller, daemon=True).start()
    import_module("groundswell.batch.task")


class Cluster:
    """The user's Dask client, or our own for a scheduler's address."""

    def __init__(self, client: Any, scheduler: str | None) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "A cluster needs Dask. Install it with: pip install 'groundswell[dask]'"
            ) from None
        if scheduler is None and not isinstance(client, distributed.Client):
            raise InputError(
                f"client is a {type(client).__name__}. Give a distributed.Client, or an address "
                "as scheduler=."
            )
        self._client, self._scheduler = client, scheduler
        self._running: dict[Future[Any], Any] = {}

    def expect(self, tasks: int) -> None:
        """A cluster's size is its owner's business."""

    def _connect(self) -> None:
        from distributed import Client
        from distributed.comm import resolve_address

        try:
            if self._client is None:
                # A client made from a malformed address hangs as it closes.
                resolve_address(str(self._scheduler))
                self._client = Client(
                    self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self._scheduler} ({error}). Start one with "
                "`dask scheduler`, and give its address as tcp://HOST:PORT."
            ) from None
        question = resolve_name, "groundswell:__version__"
        try:
            found = {
                self._client.run_on_scheduler(*question),
                *self._client.run(*question).values(),
            }
        except ImportError:
            found = set()
        if found != {__version__}:
            raise InputError(
                f"The Dask scheduler or a worker lacks groundswell {__version__}. "
                "Install this release on each of them, and start them again."
            )

    def run(self, work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        """Each task with its result, or with the error that it raised."""
        executor = None
        for task in tasks:
            if executor is None:
                self._connect()
                executor = self._client.get_executor(pure=False)
            self._running[executor.submit(work, task)] = task
            # Keep the workers busy, but never let finished fits pile up in memory.
            if len(self._running) >= 2 * sum(self._client.nthreads().values()) + 8:
                yield from self._collect()
        while self._running:
            yield from self._collect()

    def _collect(self) -> Iterator[tuple[Any, Any]]:
        from distributed import KilledWorker

        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            if future.cancelled():
                raise ConnectionError(
                    "The Dask cluster was lost, or it cancelled the work. Finished fits are kept: "
                    "run the batch again."
                )
            error = future.exception()
            error = ChildProcessError(_KILLED) if isinstance(error, KilledWorker) else error
            yield self._running.pop(future), error or future.result()

    def close(self) -> None:
        """Withdraw unfinished tasks, and close the client if it is ours."""
        for future in self._running:
            future.cancel()
        if self._scheduler is not None and self._client is not None:
            self._client.close()
