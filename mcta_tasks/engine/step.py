"""How a step declares itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from mcta_tasks.tables import Table


@dataclass(frozen=True)
class Step:
    work: Callable[..., Any]
    """From `Inputs`, and a chunk's number if it is chunked, to its tables in order. It names the step."""
    about: str
    writes: tuple[Table, ...]
    reads: tuple[Table, ...] = ()
    files: tuple[Literal["logs", "impressions", "names", "tracks"], ...] = ()
    settings: tuple[str, ...] = ()
    """The sections and settings that it reads."""
    chunked: bool = False
    weekly: bool = False
    """It changes slowly, so it is made as of the latest Monday."""
    by_arm: bool = False
    """In an experiment each arm makes it for its own listeners alone."""
    counts: Callable[..., dict[str, Any]] | None = None
    """From `Inputs`, a part's number and its tables, to numbers that are added up over the parts."""
    figures: Callable[..., dict[str, Any]] | None = None
    """From the run and those sums, to the figures for each of its gate's suites."""
    awaited: bool = False
    """The steps that read its tables wait for its gate, which otherwise works beside them."""

    @property
    def name(self) -> str:
        return self.work.__name__


Plan = Mapping[str, Step]


def maker_of(plan: Plan, table: Table) -> Step:
    return next(step for step in plan.values() if table in step.writes)


def makers_of(plan: Plan, tables: tuple[Table, ...]) -> list[str]:
    return sorted({maker_of(plan, table).name for table in tables})


def outline(plan: Plan) -> list[tuple[str, str, list[str], bool]]:
    """For a DAG: each step's name and purpose, the steps just before it, and whether it is chunked."""
    before: dict[str, set[str]] = {}
    steps = []
    for name, step in plan.items():
        needs = makers_of(plan, step.reads)
        implied = set[str]().union(*(before[need] for need in needs))
        before[name] = implied | set(needs)
        steps.append((name, step.about, [need for need in needs if need not in implied], step.chunked))
    return steps
