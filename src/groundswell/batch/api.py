"""`fit_batch`: many items and groups in one call."""

import errno
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from groundswell.batch.cluster import Cluster
from groundswell.batch.cores import Cores, all_cores
from groundswell.batch.plan import Items, Plan, make_plan
from groundswell.batch.receipts import FIT_RECEIPT, cache_key, honoured, write_receipt
from groundswell.batch.result import MANIFEST, TABLE, Batch, Entry, open_batch
from groundswell.batch.source import Source
from groundswell.cohorts.items import ITEMS
from groundswell.errors import GroundswellError, InputError
from groundswell.progress import progress
from groundswell.store.output import staged_folder, write_csv


def fit_batch(
    survey: Any,
    items: Items = None,
    *,
    by: str | list[str] | None = None,
    plan: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    level: float = 0.9,
    write: Callable[[Any, Path, Entry], object] | None = None,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    **options: Any,
) -> Batch:
    """Fit many items of a survey, for everyone and for groups, on all cores or on a cluster.

    Each fit is the one that `fit_cohorts` gives with the same options. A fit that fails is
    recorded in the result's ``failures``; only if all fail is the error raised.

    Parameters
    ----------
    survey
        A data frame, a file, or several files to stack.
    items
        Columns of answers, or a mapping from names to each one's own options, which may include
        ``by``, and ``item`` where the name is not the column's. By default, the plan's items, or
        else those of the 15 known GSS items that the survey has.
    by
        Also fit each group of this column, or of each of these columns.
    plan
        A TOML file of shared options and ``items``. The call's arguments win over it.
    out
        The folder for the fits, their tables and ``batch.csv``. It is also the cache: a fit that
        is there, intact, from the same data, options and version, is not made again.
    level
        Of the intervals in the tables.
    write
        ``write(fit, folder, entry)``, called by the worker in place of writing the usual tables.
        The cache knows a function by its name, and any other callable by its ``repr``.
    workers
        How many processes fit at once. By default, one for each core.
    client, scheduler
        Fit on a Dask cluster: a ``distributed.Client``, or a scheduler's address.
    **options
        Those of `fit_cohorts`, and for a file, ``sheet``, ``encoding`` and ``decimal``.

    Examples
    --------
    >>> import groundswell as gs
    >>> items = {name: {"trials": f"{name}_asked"} for name in ("abany", "abrape")}
    >>> list(gs.fit_batch(gs.demo_survey(), items, structure="additive", workers=1))
    ['abany', 'abrape']
    """
    runner = _runner(workers, client, scheduler)
    wanted = make_plan(items, options if by is None else options | {"by": by}, plan)
    source = Source(survey, wanted.reading)
    if out is None:
        folder = Path(tempfile.mkdtemp(prefix="groundswell-"))
        try:
            batch = _fit_missing(source, wanted, _Output(folder, None, write), runner)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(batch, shutil.rmtree, folder, ignore_errors=True)
        return batch

    output = _Output(Path(out).expanduser().absolute(), level, write)
    if output.folder.exists() and not output.folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "This is a file, not a folder", os.fspath(out))
    key = cache_key(source.digest, asdict(wanted), list(wanted.items), level)
    if source.digest and honoured(output.folder / MANIFEST, key):
        batch = open_batch(output.folder)
        if all(map(output.cached, batch.entries)):
            return batch
    batch = _fit_missing(source, wanted, output, runner)
    with staged_folder(output.folder) as stage:
        write_csv(batch.table().replace({"status": {"cached": "fitted"}}), stage / TABLE)
        entries = [asdict(entry) for entry in batch.entries]
        write_receipt(stage / MANIFEST, [stage / TABLE], key=key, entries=entries)
    return batch


@dataclass(frozen=True)
class _Output:
    """Where the fits go, and what is written beside each."""

    folder: Path
    level: float | None
    write: Callable[[Any, Path, Entry], object] | None

    @property
    def writer(self) -> str | None:
        return getattr(self.write, "__qualname__", repr(self.write)) if self.write else None

    def cached(self, entry: Entry) -> Entry | None:
        receipt = honoured(self.folder / entry.folder / FIT_RECEIPT, entry.key)
        if not receipt or entry.error or self.writer not in (None, receipt["writer"]):
            return None
        return replace(entry, status="cached", figures=receipt["figures"])


def _runner(workers: int | None, client: Any, scheduler: str | None) -> Callable[[], Any]:
    """What will do the fitting, to be started only if there is any to do."""
    if sum(each is not None for each in (workers, client, scheduler)) > 1:
        raise InputError(
            "Give one of workers, client and scheduler: a cluster has its own workers."
        )
    if client is not None or scheduler is not None:
        return lambda: Cluster(client, scheduler)
    if workers is not None and not (hasattr(workers, "__index__") and workers >= 1):
        raise InputError(f"workers is {workers!r}. Give a whole number of 1 or more.")
    return lambda: Cores(workers or all_cores())


def _fit_missing(source: Source, plan: Plan, output: _Output, start: Callable[[], Any]) -> Batch:
    with closing(start()) as runner:
        if not (output.folder / MANIFEST).exists():
            # Nothing is likely to be cached, so let helpers load their libraries while we do.
            runner.expect(len(plan.items or ITEMS))
        from groundswell.batch.jobs import Jobs
        from groundswell.batch.task import Task
        from groundswell.summaries import tails

        if output.level is not None:
            tails(output.level)
        survey = Jobs(source, plan)
        jobs = list(survey.listed(output.level))
        entries = [output.cached(job.entry) or job.entry for job in jobs]
        missing = [place for place, entry in enumerate(entries) if entry.status != "cached"]
        runner.expect(len(missing))

        def tasks() -> Iterator[tuple[int, Task | Exception]]:
            for place in missing:
                job, folder = jobs[place], output.folder / entries[place].folder
                try:
                    task = job.error or Task(
                        survey.tally(job),
                        folder,
                        job.entry,
                        output.level,
                        output.write,
                        output.writer,
                    )
                except Exception as error:
                    yield place, error.with_traceback(None)
                else:
                    yield place, task

        errors = {}
        for place, result in progress(runner.run(tasks()), "fits", len(missing)):
            if not isinstance(result, Exception):
                entries[place] = replace(entries[place], status="fitted", figures=result)
                continue
            if getattr(result, "errno", None) == errno.ENOSPC:
                raise result
            expected = isinstance(result, GroundswellError | OSError)
            why = str(result) if expected else f"Unexpected {type(result).__name__}: {result}"
            errors[place], entries[place] = result, replace(entries[place], error=why)
    if len(errors) == len(entries):
        if len(errors) > 1 and isinstance(errors[0], GroundswellError):
            raise type(errors[0])(f"Nothing could be fitted. For {entries[0].name}: {errors[0]}")
        raise errors[0]
    return Batch(output.folder, tuple(entries))
