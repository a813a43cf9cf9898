"""What the Runs page shows."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import history, versions
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.reading import NotFound
from mcta_tasks.settings.model_names import MODEL_NAMES
from mcta_tasks.store import Place
from mcta_tasks.web import pictures
from mcta_tasks.web.rendering import Content

# What a row of each step's first table is.
UNITS = {
    **dict.fromkeys(["chart", "catalogue", "neighbours", "factorise", "follow", "link"], "track"),
    **{
        "ingest": "track id",
        "score": "listener",
        "embed": "vector",
        "artists": "artist link",
        "cluster": "taste",
    },
    **{"merge": "merged point", "train": "ranker", "recommend": "list"},
}
OUTCOMES = ("failed", "overridden", "waived", "warned", "passed", "not run")
REPORT_NAME = re.compile(r"evaluation-(?P<as_of>\d{4}-\d\d-\d\d)-(?:(?P<models>[\w.]+)-)?[0-9a-f]{8}\.html")


class Report(NamedTuple):
    name: str
    made_at: datetime
    as_of: str | None
    models: str


def runs(store: Callable[[], Place], db: Database, number: int | None, stopped: date | None) -> Content:
    found, failures = versions.list_versions(db), history.list_failures(db)
    current = next((version for version in found if version.current), None)
    asked: list[Any] = [v for v in found if v.number == number] + [f for f in failures if f.as_of == stopped]
    if (number or stopped) and not asked:
        raise NotFound("That run is not here. It may have been pruned, or made good by a later one.")
    reports = None
    with suppress(MctaError, OSError):  # the store being down must not hide the runs
        reports = reports_in(store())
    return {
        "versions": found,
        "failures": failures,
        "served": current,
        "shown": next(filter(None, [*asked, current, *found, *failures]), None),
        "on_hold": versions.is_on_hold(db),
        "charts": pictures.quality_charts(history.quality_series(db)),
        "usage": pictures.usage_lines(current.report.get("usage", []) if current else []),
        "reports": reports,
        "today": datetime.now(UTC).date(),
        "checks_of": checks_of,
        "tally_of": lambda run: Counter(check["outcome"] for check in checks_of(run)),
        "units": UNITS,
    }


def checks_of(run: versions.Version | history.Failure) -> list[dict[str, Any]]:
    """The worst first. A failed check was overridden if its version went out all the same."""
    went_out = isinstance(run, versions.Version) and run.state in ("published", "rolled_back")

    def outcome(gate: dict[str, Any]) -> str:
        if gate["verdict"] == "failed" and went_out:
            return "overridden"
        return "not run" if gate["verdict"] == "passed" and gate["value"] is None else gate["verdict"]

    checks = [gate | {"outcome": outcome(gate)} for gate in run.report.get("gates", [])]
    return sorted(checks, key=lambda check: OUTCOMES.index(check["outcome"]))


def reports_in(store: Place) -> list[Report]:
    """The latest first."""
    reports = []
    for file in sorted(store.files("reports"), key=lambda file: -file.modified):
        if (name := file.name.removeprefix("reports/")).endswith(".html"):
            as_of, models = about.groups() if (about := REPORT_NAME.fullmatch(name)) else (None, None)
            made_at = datetime.fromtimestamp(file.modified, UTC)
            named = [MODEL_NAMES.get(model, model) for model in (models or "").split(".")]
            reports.append(Report(name, made_at, as_of, ", ".join(named)))
    return reports
