"""Running many jobs, here or on a cluster. One that fails is reported, and the rest go on."""

from __future__ import annotations

import errno
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from napari_nonlocal.cli.inputs import Input
from napari_nonlocal.core.cores import claim_cores, usable_cores
from napari_nonlocal.core.whole_files import remove_drafts
from napari_nonlocal.core.workers import Cancelled, Progress
from napari_nonlocal.io.cluster import connect
from napari_nonlocal.io.fingerprints import files_in
from napari_nonlocal.io.records import files_of_output, finished_at

# In a batch on a cluster, a smaller file goes to one worker, and a larger is spread over all.
_SPREAD_BYTES = 2**28
_NO_ROOM = (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC))
WRITTEN, SKIPPED, FAILED = "written", "already done", "failed"
_running = threading.local()


@dataclass(frozen=True)
class Job:
    source: Input
    output: Path
    work: Callable[..., Any]
    """Takes the source, the output and the keywords `client`, `progress` and `threads`."""

    @cached_property
    def size(self) -> int:
        return sum(file.stat().st_size for file in files_in(self.source.path)) + 1

    def run(self, **options: Any) -> str:
        before, _running.source = finished_at(self.output), self.source
        self.work(self.source, self.output, **options)
        return SKIPPED if finished_at(self.output) == before else WRITTEN

    def run_beside_others(self, cores: int | None, progress: Progress | None = None) -> str:
        with claim_cores(self.size // 2, cores) as threads:
            return self.run(progress=progress, threads=threads)


def progress_bar(quiet: bool) -> tqdm:
    """A bar from 0 to 1. In a log, such as a cluster job's, it takes a line once a minute."""
    live = sys.stderr.isatty()
    return tqdm(
        total=1.0,
        disable=quiet,
        bar_format="{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}" + "\n" * (not live),
        mininterval=0.2 if live else 60,
        maxinterval=60,
        miniters=0,
    )


def report(line: str) -> None:
    if sys.stderr.isatty():
        tqdm.write(line, sys.stderr)
    else:
        print(line, file=sys.stderr)


def _report_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """With the file that this thread works on, since a batch may have hundreds."""
    source = getattr(_running, "source", None)
    report(f"{source}: warning: {message}" if source else f"Warning: {message}")


def explain(error: BaseException) -> str:
    """An error in one line. One that this package did not phrase keeps its type."""
    phrased = isinstance(error, ValueError | OSError)
    text = str(error) if phrased else f"{type(error).__name__}: {error}"
    return text.replace("ask to overwrite it", "give --overwrite")


def run_batch(
    jobs: Sequence[Job], scheduler: str | None, threads: int | None, quiet: bool
) -> Counter[str]:
    """How many jobs were written, already done, or failed."""
    outcomes: Counter[str] = Counter()
    with ExitStack() as cleanup:
        cleanup.enter_context(warnings.catch_warnings(action="always", category=UserWarning))
        warnings.showwarning = _report_warning
        client = cleanup.enter_context(connect(scheduler)) if scheduler else None
        if client and not client.nthreads() and not quiet:
            report(f"{scheduler} has no workers yet. The work starts when one joins.")
        tracker = _Tracker(jobs, cleanup.enter_context(progress_bar(quiet)))
        futures = _start(jobs, client, threads, tracker, cleanup)
        cleanup.callback(tracker.stop, futures)
        for future in as_completed(futures):
            job, error = futures[future], future.exception()
            outcome = FAILED if error else future.result()
            outcomes[outcome] += 1
            tracker.finish(job, outcomes.total())
            if error:
                reason = explain(error).removeprefix(f"{job.source.path.name}: ")
                report(f"{job.source}: {FAILED}: {reason}")
            elif not quiet:
                report(f"{job.source}: {outcome}: {job.output}")
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                report("The disk is full. Make room, then run this again to resume.")
                return outcomes
    remove_drafts(file for job in jobs for file in files_of_output(job.output))
    return outcomes


def _start(
    jobs: Sequence[Job], client: Any, threads: int | None, tracker: _Tracker, cleanup: ExitStack
) -> dict[Future[str], Job]:
    cores = threads or usable_cores()
    # Small files keep the cores busy only side by side.
    side_by_side = client is None and len(jobs) >= cores
    here = cleanup.enter_context(ThreadPoolExecutor(cores if side_by_side else 1))
    remote = client and client.get_executor(pure=False)

    def submit(job: Job) -> Future[str]:
        progress = partial(tracker.advance, job)
        if side_by_side:
            return here.submit(job.run_beside_others, cores, progress)
        if remote and len(jobs) > 1 and job.size < _SPREAD_BYTES:
            return remote.submit(job.run_beside_others, None)
        return here.submit(job.run, client=client, progress=progress, threads=threads)

    return {submit(job): job for job in jobs}


class _Tracker:
    """Sums the jobs' progress, each by the size of its input, and stops them when told to."""

    def __init__(self, jobs: Sequence[Job], bar: tqdm) -> None:
        self._bar, self._count = bar, len(jobs)
        self._bytes = sum(job.size for job in jobs)
        self._done = dict.fromkeys((job.output for job in jobs), 0.0)
        self._lock, self._stopped = threading.Lock(), False

    def advance(self, job: Job, done: float) -> None:
        if self._stopped:
            raise Cancelled
        with self._lock:
            step = max(done - self._done[job.output], 0)
            self._done[job.output] += step
            self._bar.update(min(step * job.size / self._bytes, 1 - self._bar.n))

    def finish(self, job: Job, finished: int) -> None:
        self._bar.set_postfix_str(f"{finished} of {self._count} files", refresh=False)
        self.advance(job, 1)

    def stop(self, futures: dict[Future[str], Job]) -> None:
        self._stopped = True
        for future in futures:
            future.cancel()
