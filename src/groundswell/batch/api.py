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

from groundswell.batch.keys import cache_key, writer_key
from groundswell.batch.plan import Items, Plan, make_plan
from groundswell.batch.result import Batch, Entry, open_batch
from groundswell.batch.source import Source
from groundswell.batch.workers import Cluster, Cores, run_all
from groundswell.cohorts.items import ITEMS
from groundswell.errors import GroundswellError, InputError, explain
from groundswell.options import whole
from groundswell.progress import progress
from groundswell.store.folder import (
    RECORD,
    check_folder,
    clear_folder,
    intact_record,
    read_record,
    staged_folder,
)
from groundswell.store.names import COHORT_FILES, INDEX_FILES
from groundswell.store.output import write_csv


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
        The cache knows it by its code and by the values that it holds.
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
            batch = _fit_missing(source, wanted, _Output(folder, None, write, ""), runner)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(batch, shutil.rmtree, folder, ignore_errors=True)
        return batch

    output = _Output(Path(out).expanduser().absolute(), level, write, writer_key(write))
    check_folder(output.folder, INDEX_FILES, source.paths, repair=True)
    key = cache_key(source.digest, asdict(wanted), list(wanted.items), level)
    if source.digest and intact_record(output.folder).get("key") == key:
        batch = open_batch(output.folder)
        if all(map(output.cached, batch.entries)):
            return batch
    batch = _fit_missing(source, wanted, output, runner)
    about = {"key": key, "entries": [asdict(entry) for entry in batch.entries]}
    with staged_folder(output.folder, about, repair=True) as stage:
        write_csv(batch.table().replace({"status": {"cached": "fitted"}}), stage / "batch.csv")
    return batch


@dataclass(frozen=True)
class _Output:
    """Where the fits go, and what is written beside each."""

    folder: Path
    level: float | None
    write: Callable[[Any, Path, Entry], object] | None
    writer: str

    def cached(self, entry: Entry) -> Entry | None:
        record = intact_record(self.folder / entry.folder)
        same = (record.get("key"), record.get("level")) == (entry.key, self.level)
        # "tables and png reports" serves a run that asks for "tables".
        if entry.error or not same or not record["writer"].startswith(self.writer):
            return None
        return replace(entry, status="cached", figures=record["figures"])

    def publish(self, entry: Entry, files: dict[str, bytes]) -> None:
        about: dict[str, Any] = {"key": entry.key, "level": self.level, "writer": self.writer}
        about["figures"] = entry.figures
        with staged_folder(self.folder / entry.folder, about, repair=True) as stage:
            for name, content in files.items():
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).write_bytes(content)

    def clear_outdated(self, plan: Plan, entries: list[Entry]) -> None:
        """Remove what was asked for and no longer fits: failed items, and vanished groups."""
        current = {self.folder / entry.folder for entry in entries if entry.error is None}
        for item in {entry.item for entry in entries}:
            columns = [Entry(item, by).folder + "/*" for by in plan.request(item).by]
            for pattern in [*columns, Entry(item).folder]:
                for folder in set(self.folder.glob(pattern)) - current:
                    if folder.is_dir() and "key" in read_record(folder):
                        clear_folder(folder)


def _runner(workers: int | None, client: Any, scheduler: str | None) -> Callable[[], Any]:
    """What will do the fitting, to be started only if there is any to do."""
    if sum(each is not None for each in (workers, client, scheduler)) > 1:
        raise InputError(
            "Give one of workers, client and scheduler: a cluster has its own workers."
        )
    if client is not None or scheduler is not None:
        return lambda: Cluster(client, scheduler)
    count = None if workers is None else whole("workers", workers, 1)
    return lambda: Cores(count)


def _fit_missing(source: Source, plan: Plan, output: _Output, start: Callable[[], Any]) -> Batch:
    with closing(start()) as runner:
        if not (output.folder / RECORD).exists():
            # Nothing is likely to be cached, so let helpers load their libraries while we do.
            runner.expect(len(plan.items or ITEMS))
        from groundswell.batch.jobs import Jobs
        from groundswell.batch.task import Task, run_task
        from groundswell.summaries import tails

        if output.level is not None:
            tails(output.level)
        survey = Jobs(source, plan)
        jobs = list(survey.listed(output.level))
        entries = {job.entry.name: output.cached(job.entry) or job.entry for job in jobs}
        missing = [job for job in jobs if entries[job.entry.name].status != "cached"]
        for job in missing:
            check_folder(output.folder / job.entry.folder, COHORT_FILES, source.paths, repair=True)
        runner.expect(len(missing))
        errors: dict[str, Exception] = {}

        def tasks() -> Iterator[Task]:
            for job in progress(missing, "fits"):
                try:
                    if job.error:
                        raise job.error
                    yield Task(survey.tally(job), job.entry, output.level, output.write)
                except Exception as error:
                    errors[job.entry.name] = error.with_traceback(None)

        for task, result in run_all(runner, run_task, tasks()):
            if getattr(result, "errno", None) == errno.ENOSPC:
                raise result
            if isinstance(result, Exception):
                errors[task.entry.name] = result
            else:
                entries[task.entry.name] = replace(task.entry, status="fitted", figures=result[0])
                output.publish(entries[task.entry.name], result[1])
    if len(errors) == len(entries):
        name = next(iter(entries))
        if len(errors) > 1 and isinstance(errors[name], GroundswellError):
            raise type(errors[name])(f"Nothing could be fitted. For {name}: {errors[name]}")
        raise errors[name]
    for name, error in errors.items():
        entries[name] = replace(entries[name], error=explain(error))
    output.clear_outdated(plan, list(entries.values()))
    return Batch(output.folder, tuple(entries.values()))
