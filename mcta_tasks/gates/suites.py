"""The suites in `expectations/`, read without Great Expectations, which is slow to import."""

import difflib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mcta_tasks import tables
from mcta_tasks.errors import MctaError
from mcta_tasks.settings import Settings
from mcta_tasks.shipped_files import SHIPPED

Check = dict[str, Any]
"""An expectation as Great Expectations writes it, with `check` and `advice` in its `meta`."""

RANGE = "expect_column_values_to_be_between"
SEVERITIES = ("critical", "warning")
# These are here and not in a file, so that no edit of a suite can remove them.
PRIVACY: dict[str, list[Check]] = {
    "log": [
        {
            "type": RANGE,
            "kwargs": {"column": "identifying_ids", "max_value": 0},
            "severity": "critical",
            "meta": {
                "check": "identifying_ids",
                "advice": "Rows of the last day, or many of one file, have an e-mail or IP address for an "
                "id. None was stored, and `mcta inspect` says where they are. Replace them with opaque ids, "
                "or see logs.columns and exclude.files.",
            },
        }
    ]
}
PRIVACY_NAMES = {check["meta"]["check"] for checks in PRIVACY.values() for check in checks}


def load_suite(settings: Settings, name: str) -> list[Check]:
    path = _paths(settings).get(name)
    return PRIVACY.get(name, []) + (_read(path) if path else [])


def waivers_of(settings: Settings, checks: Iterable[str], reason: str | None) -> dict[str, str]:
    """The reason for each waived check. It reads every suite, so a broken one stops a run at once."""
    known = {check["meta"]["check"] for path in _paths(settings).values() for check in _read(path)}
    for name in (checks := list(checks)):
        if name in PRIVACY_NAMES:
            raise MctaError(f"{name} is a privacy check, and cannot be waived.")
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else "docs/gates.md lists them all."
            raise MctaError(f"There is no check {name!r} to waive. {hint}")
    if checks and not (reason or "").strip():
        raise MctaError("A waiver needs a reason, which is recorded. Add --reason TEXT.")
    return dict.fromkeys(checks, reason or "")


def _paths(settings: Settings) -> dict[str, Path]:
    paths = {path.stem: path for path in (SHIPPED / "expectations").glob("*.json")}
    if folder := settings.gates.suites:
        own = {path.stem: path for path in Path(folder).expanduser().glob("*.json")}
        names = paths.keys() | {
            table.name for table in vars(tables).values() if isinstance(table, tables.Table)
        }
        if not own or own.keys() - names:
            raise MctaError(
                f"gates.suites: {folder} must hold suites, each named as one of {', '.join(sorted(names))}, "
                "followed by .json."
            )
        paths |= own
    return paths


def _read(path: Path) -> list[Check]:
    try:
        checks = json.loads(path.read_bytes())["expectations"]
        sound = [
            c["severity"] in SEVERITIES
            and all(
                isinstance(t, str)
                for t in (c["type"], c["kwargs"]["column"], c["meta"]["check"], c["meta"]["advice"])
            )
            for c in checks
        ]
    except (ValueError, RecursionError) as error:
        raise MctaError(f"The suite {path} is not JSON: {error}.") from None
    except KeyError, TypeError:
        sound = []
    if not sound or not all(sound):
        raise MctaError(
            f"The suite {path} needs one or more `expectations`, each with type, kwargs.column, meta.check, "
            f"meta.advice and a severity of {' or '.join(SEVERITIES)}."
        )
    return checks
