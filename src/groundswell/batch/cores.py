"""Fitting on this machine's cores.

The calling thread fits too, so work begins while the helper processes are still importing, and a
small batch never waits for them. Each helper has its own executor, fed one task at a time by its
own thread: a crash then loses exactly the fit that caused it.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from groundswell.batch.task import Figures, Task

# A fit's place in the batch, with its task or its figures, or else what went wrong.
Todo: TypeAlias = "Iterator[tuple[int, Task | Exception]]"
Done: TypeAlias = "tuple[int, Figures | Exception]"

_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")
# Where an orphan cannot tell that it is one, as on Windows, it leaves after this long.
_IDLE_SECONDS = 120


def all_cores() -> int:
    """The cores that this process may use."""
    import loky

    return int(loky.cpu_count())


def _prepare(caller: int) -> None:
    # Ctrl-C reaches the whole process group, and only the caller should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == caller:
        Thread(target=_leave_with, args=[caller], daemon=True).start()
    for module in ("groundswell.batch.task", "h5netcdf"):
        import_module(module)


def _leave_with(caller: int) -> None:
    while os.getppid() == caller:
        time.sleep(1)
    os._exit(1)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C. A process started meanwhile never sees it, even before `_prepare`."""
    if os.name != "posix":
        yield
        return
    # Starting this tracker lifts the mask, so it goes first.
    import_module("multiprocessing.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _attempt(run: Callable[[Task], Figures], task: Task | Exception) -> Figures | Exception:
    try:
        return task if isinstance(task, Exception) else run(task)
    except Exception as error:  # Whatever one fit does, the others go on.
        return error.with_traceback(None)


class Cores:
    """Up to ``workers`` processes, this one included."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._helpers: list[_Helper] = []

    def expect(self, fits: int) -> None:
        """Start as many helpers as this number of fits can use."""
        while len(self._helpers) < min(self._workers, fits) - 1:
            self._helpers.append(_Helper())
            self._helpers[-1].start()

    def run(self, todo: Todo) -> Iterator[Done]:
        """Each task's result, as it finishes."""
        from groundswell.batch.task import run_here

        done: SimpleQueue[Done] = SimpleQueue()
        lock, owed = Lock(), 0

        def take() -> tuple[int, Task | Exception] | None:
            nonlocal owed
            with lock:
                taken = next(todo, None)
                owed += taken is not None
                return taken

        for helper in self._helpers:
            helper.serve(take, done.put)
        received = 0
        while taken := take():
            done.put((taken[0], _attempt(run_here, taken[1])))
            while not done.empty():
                received += 1
                yield done.get()
        for _ in range(owed - received):
            yield done.get()

    def close(self) -> None:
        """Stop the helpers, finished or not."""
        for helper in self._helpers:
            helper.close()


class _Helper:
    """One more process, and the thread that feeds it."""

    def __init__(self) -> None:
        self._closed, self._lock = False, Lock()
        self._thread: Thread | None = None
        self._pool: Any = None

    def start(self) -> None:
        import loky

        self._pool = loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_prepare, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        with _interrupts_held():
            self._ready = self._pool.submit(int)

    def serve(self, take: Callable[[], Any], give: Callable[[Done], None]) -> None:
        def feed() -> None:
            # A helper that cannot start takes no task, and leaves the work to the others.
            with suppress(Exception):
                while self._ready.result() == 0 and not self._closed and (taken := take()):
                    give((taken[0], _attempt(self._run, taken[1])))

        self._thread = Thread(target=feed, daemon=True)
        self._thread.start()

    def _run(self, task: Task) -> Figures:
        from groundswell.batch.task import discard_unfinished, run_here

        try:
            with self._lock:
                future = self._pool.submit(run_here, task)
            return dict(future.result())
        except BaseException as error:
            if not self._closed and not isinstance(error, BrokenExecutor):
                raise
            with self._lock:
                if not self._closed:
                    self.start()
            discard_unfinished(task.folder)
            raise ChildProcessError(
                "Its worker was killed, perhaps for want of memory. Run the batch again, with "
                "fewer workers if it recurs."
            ) from None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._pool:
                self._pool.shutdown(kill_workers=True)
        if self._thread:
            self._thread.join()
