"""Judging a job's summary by its suites."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean
from string import Template
from typing import Any

from mcta_tasks.engine.build import make
from mcta_tasks.engine.run import RUNS, Job, Run
from mcta_tasks.engine.workers import aside
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.gates.figures import Figures, figures_of
from mcta_tasks.gates.suites import PRIVACY_NAMES, RANGE, Check, load_suite
from mcta_tasks.gates.validation import validate
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.keys import key_of

Verdict = dict[str, Any]
"""step, arm, table, check, value, expected, advice, and the verdict: passed, warned, failed or waived."""
VERDICTS, MOST_VERDICTS = f"{RUNS}/verdicts.json", 1000


def build(run: Run, *steps: str) -> None:
    """Make these steps, by default the last, and all that they need. It returns once all have passed."""

    def get_ready() -> None:
        if not read_json(run.store, VERDICTS):
            aside(run.settings, validate, [])

    make(run, steps or list(run.plan)[-1:], check, get_ready)


def check(job: Job) -> list[Verdict]:
    verdicts = verdicts_of(job)
    if failures := failures_in(verdicts):
        raise GateFailed(
            f"The gate after `{job.step.name}` stopped the run. Nothing was published.\n{failures}"
        )
    return verdicts


def verdicts_of(job: Job) -> list[Verdict]:
    return judge(job.run, job.step.name, figures_of(job))


def judge(run: Run, step: str, summaries: Mapping[str, Figures]) -> list[Verdict]:
    """`summaries` has the figures for each suite. A figure that is None cannot be told, and passes."""
    checks = [(name, check) for name in summaries for check in load_suite(run.settings, name)]
    for name, check in checks:
        if check["kwargs"]["column"] not in summaries[name]:
            known = ", ".join(summaries[name])
            raise MctaError(f"The suite {name} has no column {check['kwargs']['column']!r}. It has: {known}.")
    passes = _passes(run, [(check, _read_by(check, summaries[name])) for name, check in checks])
    where = f"In the arm `{run.arm}`. " if run.arm else ""
    return [
        {
            "step": step,
            "arm": run.arm,
            "table": name,
            "check": check["meta"]["check"],
            "value": summaries[name][check["kwargs"]["column"]],
            "expected": _expected(check),
            "verdict": "passed" if passed else _consequence(check, run.waivers),
            "advice": where + Template(check["meta"]["advice"]).safe_substitute(summaries[name]),
        }
        for (name, check), passed in zip(checks, passes, strict=True)
    ]


def _read_by(check: Check, figures: Figures) -> Figures:
    named = json.dumps(check["kwargs"])  # a row condition may name more than the column
    return {name: value for name, value in figures.items() if name in named and not isinstance(value, str)}


def _passes(run: Run, cases: Sequence[tuple[Check, Figures]]) -> list[bool]:
    """Verdicts are stored, since Great Expectations is slow to start and most cases are as yesterday."""
    known = read_json(run.store, VERDICTS) or {}
    unknown = [case for case in cases if _key(*case) not in known]
    if new := {_key(*case): case for case in [*unknown, *chain(*(_foreseen(check) for check, _ in unknown))]}:
        known |= zip(new, aside(run.settings, validate, list(new.values())), strict=True)
        latest = (read_json(run.store, VERDICTS) or {}) | known  # another task may have added its own
        run.store.write(VERDICTS, as_json(dict(list(latest.items())[-MOST_VERDICTS:])))
    return [known[_key(*case)] for case in cases]


def _key(check: Check, figures: Figures) -> str:
    """To a plain range, all that matters is where its figure lies beside each bound."""
    value: Any = figures.get(check["kwargs"]["column"])
    sides = [(value < b, value > b, value == b) for b in _bounds(check) if value is not None]
    return key_of(check["type"], check["kwargs"], sides if _bounds(check) else figures)


def _foreseen(check: Check) -> list[tuple[Check, Figures]]:
    """A plain range on each side of its bounds, so that no later day starts Great Expectations for it."""
    bounds = _bounds(check)
    values = [None, min(bounds) - 1, *bounds, fmean(bounds), max(bounds) + 1] if bounds else []
    return [(check, {check["kwargs"]["column"]: value}) for value in values]


def _bounds(check: Check) -> list[float]:
    """Those of a plain range. Any other check has none."""
    limits = {name: value for name, value in check["kwargs"].items() if name != "column"}
    is_range = check["type"] == RANGE and limits.keys() <= {"min_value", "max_value"}
    return (
        list(limits.values()) if is_range and all(isinstance(b, int | float) for b in limits.values()) else []
    )


def failures_in(verdicts: Iterable[Verdict]) -> str:
    return "\n".join(describe(verdict) for verdict in verdicts if verdict["verdict"] == "failed")


def describe(verdict: Verdict) -> str:
    waived = " (waived)" if verdict["verdict"] == "waived" else ""
    return "{check}{0}: saw {value}, expected {expected}. {advice}".format(waived, **verdict)


def _consequence(check: Check, waivers: Mapping[str, str]) -> str:
    if check["meta"]["check"] in waivers.keys() - PRIVACY_NAMES:
        return "waived"
    return "failed" if check["severity"] == "critical" else "warned"


def _expected(check: Check) -> str:
    words = {"min_value": "at least", "max_value": "at most"}
    limits = {name: value for name, value in check["kwargs"].items() if name != "column"}
    if limits.keys() == words.keys() and limits["min_value"] == limits["max_value"]:
        return f"exactly {limits['min_value']}"
    return " and ".join(f"{words.get(name, name)} {value}" for name, value in limits.items()) or check["type"]
