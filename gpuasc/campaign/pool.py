"""Where the tasks of a campaign or a sweep run: on this machine, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

from gpuasc.campaign.runner import Answer, LocalPool, Task, Work
from gpuasc.errors import BackendUnavailable, UsageError


class Pool(Protocol[Task, Answer]):
    def run(self, tasks: Iterator[Task]) -> Iterator[Answer]: ...

    def close(self) -> None: ...


def check_pool_options(jobs: int | None, scheduler: str | None) -> None:
    if scheduler is not None and jobs is not None:
        raise UsageError("--jobs is for this machine; with --scheduler, each worker is one job")
    if scheduler == "":
        raise UsageError("--scheduler needs an address, such as tcp://10.0.0.1:8786")


def open_pool(
    work: Work[Task, Answer],
    jobs: int | None,
    scheduler: str | None,
    say: Callable[[str], None],
    patience: float | None,
) -> Pool[Task, Answer]:
    """A pool on this machine, or on the cluster at `scheduler`.

    After `patience` seconds, a cluster with no worker is no longer waited for.
    """
    if scheduler is None:
        return LocalPool(work, jobs or 1, say)
    try:
        from gpuasc.campaign.cluster import ClusterPool
    except ImportError as error:
        raise BackendUnavailable(f'--scheduler needs Dask: pip install "gpuasc[dask]" ({error})') from None
    return ClusterPool(work, scheduler, say, patience)
