"""A sweep from start to end: choose the sizes, check each, and shrink what is found, all within a budget."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gpuasc.backends.trace import LARGEST_LIMIT, MOST_EVENTS
from gpuasc.campaign.pool import Pool, check_pool_options, open_pool
from gpuasc.campaign.runner import WorkersLost
from gpuasc.device.device import Device, true_or_false, whole_number
from gpuasc.errors import Error, UsageError, counted
from gpuasc.operators.errors import UnknownShapes
from gpuasc.operators.operator import Operator, operator
from gpuasc.operators.plan import Plan
from gpuasc.sweeps import search
from gpuasc.sweeps.arguments import Arguments, Call, Given, ranges_of
from gpuasc.sweeps.recipes import sizes_text
from gpuasc.sweeps.reference import Reference
from gpuasc.sweeps.report import SweepReport
from gpuasc.sweeps.results import Rerun, Results
from gpuasc.sweeps.search import Launch, Point
from gpuasc.sweeps.survey import OutOfTime, Survey
from gpuasc.sweeps.trials import Options, Outcome, Trial, Trials

USUAL_BUDGET = 30.0
# Each stage ends when this share of the budget has been used. A finding is worth overrunning for.
_SURVEY_ENDS, _CHECKS_END, _SHRINKING_ENDS = 0.5, 1.0, 1.25


@dataclass(frozen=True)
class Effort:
    seeds: range = range(1)  # each size runs under each
    budget: float = USUAL_BUDGET  # seconds
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_pool_options(self.jobs, self.scheduler)
        if not isinstance(self.budget, numbers.Real) or not self.budget > 0:
            raise UsageError(f"budget must be a positive number of seconds, or math.inf, not {self.budget!r}")


class Sweep:
    def __init__(
        self,
        op: Operator,
        given: Given,
        sizes: Mapping[str, int | range],
        options: Options,
        effort: Effort,
        reference: Reference | None = None,
        rerun: Rerun | None = None,
    ) -> None:
        self._op, self._options, self._effort = op, options, effort
        self._reference, self._rerun = reference, rerun
        self._definition = op.definition(options.device["arch"])
        ranges = ranges_of(sizes)
        self._ranges = list(ranges.values())
        self._arguments = Arguments(self._definition, given, list(ranges))
        self.report = SweepReport(op.name, options.device["arch"], options.ignore)
        self._results = Results(self.report, list(ranges))
        self._survey = Survey(self._ranges, self._plan_at)
        self._seeds_run: Counter[Point] = Counter()
        self._unbuilt: dict[int, Error] = {}  # by key
        self._started, self._share = time.monotonic(), math.inf
        self._show: Callable[[str], None] = lambda text: None

    def run(self, show: Callable[[str], None], say: Callable[[str], None]) -> None:
        """Fills the report, also if Ctrl-C ends it. `show` takes progress, and `say` news of the workers."""
        op, effort, self._show = self._op, self._effort, show
        Device(**self._options.device)  # refuses bad options before any work
        work = Trials(op.folder, op.name, op.include_dirs, op.defines, self._options, bool(self._reference))
        try:
            self._choose()
            with contextlib.closing(
                open_pool(work, effort.jobs, effort.scheduler, say, effort.budget)
            ) as pool:
                self._check_and_shrink(pool)
        except WorkersLost as error:
            self._finish(f"the sweep could not go on, since {error.message}")
        except KeyboardInterrupt:
            self._finish("the sweep was interrupted")
            raise
        else:
            self._finish(None)

    def _check_time(self) -> None:
        if time.monotonic() - self._started > self._share * self._effort.budget:
            raise OutOfTime

    def _plan_at(self, point: Point) -> Plan:
        self._check_time()
        if not self._results.tried:
            self._show(f"choosing sizes: {len(self._survey.launches):,} planned")
        call = self._arguments.at(self._results.sizes(point))
        arguments = call.for_planning(self._definition, self._effort.seeds[0])
        try:
            return self._op.plan(**arguments, arch=self.report.arch, **self._options.launch)
        except UnknownShapes as error:
            advice = (
                f"give {', '.join(error.outputs)} as NAME=DTYPE[SHAPE]; on the command line, with --output"
            )
            raise UsageError(f"{error.cause}; {advice}") from None

    def _choose(self) -> None:
        survey = self._survey
        survey.ask(min(survey.urgent))  # whatever the budget, one size is planned
        self._share = _SURVEY_ENDS
        cores: int = self._options.launch["cores"] or self._definition.platform.chip.vector_cores or 1
        try:
            survey.choose(cores, self._effort.seeds[0])
        except OutOfTime:
            self._ran_out("while the changes of key and block count were being found")
            return
        if not any(survey.launches.values()):
            refusal = survey.refusals[min(survey.refusals, key=search.smallness)]
            asked = f"all {len(survey.refusals):,} sizes were refused; " if len(survey.refusals) > 1 else ""
            raise UsageError(asked + refusal.message)

    def _ran_out(self, when: str) -> None:
        self.report.note(f"the budget of {self._effort.budget:g} s ran out {when}", incomplete=True)

    def _check_and_shrink(self, pool: Pool[Trial, Outcome]) -> None:
        survey, results, seeds = self._survey, self._results, self._effort.seeds
        # The first run of a key compiles its kernel. The clock stops for that, so that a cold cache changes no verdict.
        self._share, stopped_at = math.inf, time.monotonic()
        self._try(pool, survey.first_of_each_key(), seeds[:1], "building and checking each key")
        self._started += time.monotonic() - stopped_at
        if self._unbuilt and not results.tried:
            raise next(iter(self._unbuilt.values()))

        self._share = _CHECKS_END
        ordered = [*sorted(survey.urgent, key=search.smallness), *sorted(survey.others, key=search.smallness)]
        with contextlib.suppress(OutOfTime):  # _finish counts what is left
            self._try(pool, ordered, seeds, "checking")

        self._share = _SHRINKING_ENDS
        try:
            while wanted := self._smaller_points():
                self._try(pool, wanted, seeds, "looking for smaller sizes")
        except OutOfTime:
            self._ran_out("before each finding was brought down to its smallest size")

    def _runnable(self, point: Point) -> Launch | None:
        launch = self._survey.ask(point)
        return None if launch is None or launch.key in self._unbuilt else launch

    def _smaller_points(self) -> list[Point]:
        tried = self._results.tried
        each = (
            search.smaller(it, self._ranges, tried, self._runnable) for it in self._results.smallest_points()
        )
        return sorted(set().union(*each), key=search.smallness)

    def _try(self, pool: Pool[Trial, Outcome], points: Iterable[Point], seeds: range, doing: str) -> None:
        """Raises OutOfTime if some runs were not started, after those that were have ended."""
        wanted = [point for point in dict.fromkeys(points) if self._seeds_run[point] < len(seeds)]
        running: dict[tuple[Point, int], Call] = {}
        started_all = out_of_time = False

        def trials() -> Iterator[Trial]:
            nonlocal started_all, out_of_time
            try:
                for number, point in enumerate(wanted, 1):
                    if not self._runnable(point):
                        continue
                    sizes = self._results.sizes(point)
                    call = self._arguments.at(sizes)
                    for seed in seeds[self._seeds_run[point] :]:
                        self._check_time()
                        self._show(f"{doing}: {number:,} of {len(wanted):,}, {sizes_text(sizes)}")
                        running[point, seed] = call
                        yield Trial(sizes, seed, call)
                started_all = True
            except OutOfTime:
                out_of_time = True

        for outcome in pool.run(trials()):
            point = tuple(outcome.sizes.values())
            self._take(point, running.pop((point, outcome.seed)), outcome)
            self._seeds_run[point] += 1
        if running or not (started_all or out_of_time):  # the pool has given up
            raise WorkersLost("the cluster has no worker")
        if out_of_time:
            raise OutOfTime

    def _take(self, point: Point, call: Call, outcome: Outcome) -> None:
        if outcome.unbuilt and (launch := self._survey.ask(point)):
            self._unbuilt[launch.key] = outcome.unbuilt
            if not outcome.report.findings:
                return
        if self._reference and outcome.outputs:
            defaults = {attribute.name: attribute.default for attribute in self._definition.attributes}
            known = {**defaults, **outcome.sizes, **call.named(outcome.seed)}
            if wrong := self._reference.judge(known, outcome.outputs):
                wrong.seed = outcome.seed
                outcome.report.add(wrong)
        self._results.add(outcome)

    def _finish(self, breakdown: str | None) -> None:
        report, survey, results = self.report, self._survey, self._results
        results.write_findings(self._rerun)
        results.write_keys(survey.launches)
        for key, error in sorted(self._unbuilt.items()):
            report.note(f"the kernel of key {key} cannot be built: {error}", incomplete=True)
        done = {point for point in results.tried if self._seeds_run[point] == len(self._effort.seeds)}
        left = (survey.urgent | survey.others) - done - set(survey.refusals)
        report.sizes_left_out, report.sizes_refused = len(left), len(survey.refusals)
        late = [
            it for it in left if not (launch := survey.launches.get(it)) or launch.key not in self._unbuilt
        ]
        if breakdown:
            report.note(breakdown, incomplete=True)
        elif late:
            first = sizes_text(results.sizes(min(late, key=search.smallness)))
            self._ran_out(f"with {counted(len(late), 'size')} left, from {first}; raise it, or add jobs")
        if survey.capped:
            what = " and the ".join(survey.capped)
            report.note(
                f"of the changes in the {what}, only {search.MOST_CHANGES} were tried from both sides"
            )
        if survey.refusals:
            refusal = survey.refusals[min(survey.refusals, key=search.smallness)]
            report.note(f"the smallest size refused: {refusal.message}")
        if results.tried and not report.launches and not report.findings:
            report.note("no kernel was launched, so nothing was checked", incomplete=True)
        reached = {row.key for row in report.keys}
        declared = set(survey.plans)
        if built := [plan for key, plan in survey.plans.items() if key in reached - set(self._unbuilt)]:
            with contextlib.suppress(Error):  # with no key set, a kernel's text need not compile
                declared |= set(self._op.tiling_keys(built[0]))
        report.keys_not_reached = sorted(declared - reached)


def device_options(op: Operator, backend: str, arch: str | None, **others: Any) -> dict[str, Any]:
    """A check runs C++ on the native engine whatever the backend, so by default the memory is there too."""
    chip = op.definition(arch).platform.chip
    return {"backend": "native" if backend == "auto" else backend, "arch": chip.name, **others}


def sweep(
    op: Operator | str | os.PathLike[str],
    arguments: Given,
    sizes: Mapping[str, int | range] | None = None,
    *,
    reference: Callable[..., Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    arch: str | None = None,
    cores: int | None = None,
    deterministic: bool | None = None,
    seed: int = 0,
    seeds: int = 1,
    schedule: str = "random",
    timeout: float = 30.0,
    ignore: Collection[str] = (),
    auto_sync: bool = True,
    limit: int = MOST_EVENTS,
    budget: float = USUAL_BUDGET,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> SweepReport:
    """Check an operator, or its folder, at the sizes where bugs live. Each finding has the smallest that showed it.

    arguments: inputs, outputs and attributes by name, as in {"x": "float32[n,64]", "axis": 0}; or a function that
        takes the sizes by name and returns such a dict. A tensor is a text of that form, or an array.
    sizes: an integer or a range for each name.
    reference: takes any of the inputs, attributes and sizes by name, and returns the right output, a tuple with one
        for each, or a dict of some. `rtol` and `atol` are as for numpy.isclose, with defaults that suit each type.
    budget: the seconds after which no size starts. If any is left out, the verdict is "incomplete".
    """
    op = op if isinstance(op, Operator) else operator(op)
    first_seed = whole_number("seed", seed, 0)
    options = Options(
        device_options(op, "auto", arch, schedule=schedule, timeout=timeout),
        {"cores": cores, "deterministic": deterministic},
        ignore,
        true_or_false("auto_sync", auto_sync),
        whole_number("limit", limit, 1, LARGEST_LIMIT),
    )
    effort = Effort(
        range(first_seed, first_seed + whole_number("seeds", seeds, 1, 2**62)),
        budget,
        None if jobs is None else whole_number("jobs", jobs, 1, 1024),
        scheduler,
    )
    judge = None if reference is None else Reference(reference, rtol, atol)
    whole = Sweep(op, arguments, {} if sizes is None else sizes, options, effort, judge)
    whole.run(show=lambda text: None, say=lambda text: None)
    return whole.report
