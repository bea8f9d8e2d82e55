"""Fitting on a Dask cluster, whose workers need not share our disk."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from groundswell.errors import InputError
from groundswell.version import __version__

if TYPE_CHECKING:
    from groundswell.batch.cores import Done, Todo

_CONNECT_SECONDS = 10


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
        self._running: dict[Any, Any] = {}

    def expect(self, fits: int) -> None:
        """A cluster's size is its owner's business."""

    def _connected(self) -> Any:
        from distributed import Client
        from distributed.comm import resolve_address

        if self._client is None:
            try:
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
        return self._client

    def run(self, todo: Todo) -> Iterator[Done]:
        """Each task's result, as it finishes."""
        from distributed import as_completed

        from groundswell.batch.task import run_elsewhere

        finished = None
        for place, task in todo:
            if isinstance(task, Exception):
                yield place, task
                continue
            client = self._connected()
            finished = as_completed(loop=client.loop) if finished is None else finished
            future = client.submit(run_elsewhere, task, __version__, pure=False)
            self._running[future] = place, task
            finished.add(future)
            # Keep the workers busy, but never let finished fits pile up in their memory.
            if len(self._running) >= 2 * sum(client.nthreads().values()) + 8:
                yield self._collect(next(finished))
        yield from map(self._collect, finished or ())

    def _collect(self, future: Any) -> Done:
        from distributed import KilledWorker

        from groundswell.batch.task import receive

        place, task = self._running.pop(future)
        try:
            return place, receive(task, *future.result())
        except KilledWorker:
            return place, ChildProcessError(
                "Every worker that tried it died, perhaps for want of memory. See their logs."
            )
        except Exception as error:
            if future.cancelled():
                raise ConnectionError(
                    "The Dask cluster was lost, or it cancelled the work. Finished fits are kept: "
                    "run the batch again."
                ) from error
            return place, error.with_traceback(None)
        finally:
            future.release()

    def close(self) -> None:
        """Withdraw unfinished tasks, and close the client if it is ours."""
        for future in self._running:
            future.release()
        if self._scheduler is not None and self._client is not None:
            self._client.close()
