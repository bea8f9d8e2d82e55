"""Running tasks on this machine's cores or on a Dask cluster, through one kind of executor."""

import math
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


def run_all(
    workers: "Cores | Cluster", work: Callable[[Any], Any], tasks: Iterable[Any]
) -> Iterator[tuple[Any, Any]]:
    """Each task with its result, or with the error that it raised."""
    running: dict[Future[Any], Any] = {}
    waiting = iter(tasks)
    while (task := next(waiting, None)) or running:
        if task:
            running[workers.submit(work, task, len(running))] = task
        # Keep the workers busy, but never let finished fits pile up in memory.
        patience = 0 if task and len(running) < workers.most_running else None
        for future in wait(running, patience, FIRST_COMPLETED).done:
            yield running[future], workers.result(future, work, running.pop(future))


class Cores:
    """Up to ``count`` processes. This one works too, so a small batch never waits for the rest."""

    most_running = math.inf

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

    def submit(self, work: Callable[[Any], Any], task: Any, running: int) -> Future[Any]:
        """Hand a task to a helper, or if they all have one waiting, do it here."""
        future: Future[Any] = Future()
        try:
            if self._pool and self._ready.done() and running < 2 * self._helpers:
                return self._pool.submit(work, task)
            future.set_result(work(task))
        except Exception as error:  # Whatever one task does, the others go on.
            future.set_exception(error.with_traceback(None))
        return future

    def result(self, future: Future[Any], work: Callable[[Any], Any], task: Any) -> Any:
        """What a finished task gave, or the error that it raised."""
        from loky.process_executor import ShutdownExecutorError

        lost = BrokenExecutor, ShutdownExecutorError
        if isinstance(future.exception(), lost):
            # One crash takes the whole pool, so each of its tasks is tried again alone.
            self._start(self._helpers)
            future = self._pool.submit(work, task)
        if isinstance(future.exception(), lost):
            self._start(self._helpers)
            return ChildProcessError(_KILLED)
        return future.exception() or future.result()

    def close(self) -> None:
        """Stop the helpers, finished or not."""
        if self._pool:
            self._pool.shutdown(kill_workers=True)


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
        self._executor: Any = None

    def expect(self, tasks: int) -> None:
        """A cluster's size is its owner's business."""

    def _connect(self) -> Any:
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
        return self._client.get_executor(pure=False)

    def submit(self, work: Callable[[Any], Any], task: Any, running: int) -> Future[Any]:
        """Send a task to the cluster."""
        self._executor = self._executor or self._connect()
        self.most_running = 2 * sum(self._client.nthreads().values()) + 8
        return self._executor.submit(work, task)

    def result(self, future: Future[Any], work: Callable[[Any], Any], task: Any) -> Any:
        """What a finished task gave, or the error that it raised."""
        from distributed import KilledWorker

        if future.cancelled():
            raise ConnectionError(
                "The Dask cluster was lost, or it cancelled the work. Finished fits are kept: "
                "run the batch again."
            )
        if isinstance(future.exception(), KilledWorker):
            return ChildProcessError(_KILLED)
        return future.exception() or future.result()

    def close(self) -> None:
        """Withdraw unfinished tasks, and close the client if it is ours."""
        if self._executor:
            self._executor.shutdown(wait=False)
        if self._scheduler is not None and self._client is not None:
            self._client.close()
