"""Judging a job's summary by its suites. A verdict is stored, so the same summary is judged only once."""

from collections.abc import Iterable, Mapping
from string import Template
from typing import Any

from mcta_tasks.engine.build import make
from mcta_tasks.engine.run import Job, Run
from mcta_tasks.engine.workers import aside
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.gates.figures import Figures, figures_of
from mcta_tasks.gates.suites import PRIVACY_NAMES, Check, load_suite
from mcta_tasks.gates.validation import validate
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.keys import key_of

Verdict = dict[str, Any]
"""step, table, check, value, expected, advice, and the verdict: passed, warned, failed or waived."""


def build(run: Run, *steps: str) -> None:
    """Make these steps, by default the last, and all that they need. It returns once all have passed."""
    make(run, steps or list(run.plan)[-1:], check, lambda: aside(run.settings, validate, []))


def check(job: Job) -> list[Verdict]:
    verdicts = verdicts_of(job)
    if failures := failures_in(verdicts):
        raise GateFailed(
            f"The gate after `{job.step.name}` stopped the run. Nothing was published.\n{failures}"
        )
    return verdicts


def verdicts_of(job: Job) -> list[Verdict]:
    return judge(job.run, job.step.name, job.folder, figures_of(job))


def judge(run: Run, step: str, folder: str, summaries: Mapping[str, Figures]) -> list[Verdict]:
    """`summaries` has the figures for each suite. A figure that is None cannot be told, and passes."""
    checks = [(name, check) for name in summaries for check in load_suite(run.settings, name)]
    for name, check in checks:
        if check["kwargs"]["column"] not in summaries[name]:
            known = ", ".join(summaries[name])
            raise MctaError(f"The suite {name} has no column {check['kwargs']['column']!r}. It has: {known}.")
    numbers = {
        name: {k: v for k, v in row.items() if not isinstance(v, str)} for name, row in summaries.items()
    }
    cases = [(check, numbers[name]) for name, check in checks]
    stored = f"{folder}/verdict-{key_of(cases)}.json"
    if not (verdict := read_json(run.store, stored)):
        verdict = {"passes": aside(run.settings, validate, cases)}
        run.store.write(stored, as_json(verdict))
    return [
        {
            "step": step,
            "table": name,
            "check": check["meta"]["check"],
            "value": summaries[name][check["kwargs"]["column"]],
            "expected": _expected(check),
            "verdict": "passed" if passed else _consequence(check, run.waivers),
            "advice": Template(check["meta"]["advice"]).safe_substitute(summaries[name]),
        }
        for (name, check), passed in zip(checks, verdict["passes"], strict=True)
    ]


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
    limits = [
        f"{words.get(name, name)} {value}" for name, value in check["kwargs"].items() if name != "column"
    ]
    return " and ".join(limits) or check["type"]
