"""Drawing figures on several cores. Matplotlib holds the interpreter, so threads would not help."""

import multiprocessing
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from groundswell.cores import cores
from groundswell.progress import progress

_FEWEST_JOBS_EACH = 2


def share_out(jobs: Sequence[Callable[[], Any]], meanwhile: Callable[[], object]) -> list[Any]:
    """Each job's result. Copies of this process start on the jobs while it does ``meanwhile``.

    Whatever a copy leaves undone is done here, so a job's error is raised in the usual way.
    """
    helpers, results = [], {}
    turns: Any = range(len(jobs))
    try:
        if count := _spare_cores(len(jobs)):
            context = multiprocessing.get_context("fork")
            turns = _turns(context.Value("i"), len(jobs))
        for _ in range(count):
            inbox, outbox = context.Pipe(duplex=False)
            helper = context.Process(target=_help, args=(jobs, turns, inbox, outbox), daemon=True)
            with outbox, warnings.catch_warnings():
                # Python counts the idle threads of BLAS and Arrow, which both prepare for a fork.
                warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
                helper.start()
            helpers.append((helper, inbox))
        meanwhile()
        for turn in progress(turns, "figures", len(jobs) // (count + 1)):
            results[turn] = jobs[turn]()
        for _, inbox in helpers:
            with suppress(EOFError, OSError):
                results |= inbox.recv()
    finally:
        for helper, inbox in helpers:
            helper.kill()
            helper.join()
            inbox.close()
    return [results[turn] if turn in results else job() for turn, job in enumerate(jobs)]


def _spare_cores(jobs: int) -> int:
    """None where forking is unsafe: off Linux, beside other threads, or in a pool's worker."""
    busy = [each for each in threading.enumerate() if each.name != "tqdm_monitor"]
    if sys.platform != "linux" or len(busy) > 1 or multiprocessing.parent_process():
        return 0
    return max(min(cores(), jobs // _FEWEST_JOBS_EACH) - 1, 0)


def _turns(taken: Any, count: int) -> Iterator[int]:
    """The numbers of the jobs that no other process has taken."""
    while True:
        with taken.get_lock():
            turn, taken.value = taken.value, taken.value + 1
        if turn >= count:
            return
        yield turn


def _help(jobs: Sequence[Callable[[], Any]], turns: Iterator[int], inbox: Any, outbox: Any) -> None:
    inbox.close()  # So that sending fails, and does not wait, if the parent is gone.
    with suppress(BaseException):
        outbox.send({turn: jobs[turn]() for turn in turns})
