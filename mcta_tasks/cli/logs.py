"""`mcta inspect`."""

from typing import TYPE_CHECKING, Any

import typer

from mcta_tasks.cli import options
from mcta_tasks.errors import MctaError

if TYPE_CHECKING:
    from mcta_tasks.logs.summary import Summary

app = typer.Typer()

NAMES_SHOWN = 10


@app.command(epilog="Example: mcta inspect logs/ --set logs.time_zone=Europe/Berlin")
def inspect(
    logs: options.Logs = None,
    tracks: options.Tracks = None,
    json: options.Json = False,
    sets: options.Sets = None,
) -> None:
    """Show what would be read from logs, and what would be left out."""
    from mcta_tasks.logs.summary import summarise
    from mcta_tasks.logs.tracks import read_tracks

    settings = options.settings_from(sets, logs, tracks)
    summary = summarise(settings, options.today())
    facts = _facts(summary)
    if settings.logs.tracks:
        columns: dict[str, str] = {}
        header: dict[str, None] = {}
        listed = read_tracks(
            settings.logs.tracks,
            settings.logs,
            lambda cells, roles: (columns.update(roles), header.update(dict.fromkeys(cells.header))),
        )
        facts["tracks_file"] = {
            "tracks": len(listed),
            "with_title": listed["title"].count(),
            "with_artist": listed["artist"].count(),
            "with_labels": (listed["labels"].list.len() > 0).sum(),
            "unavailable": (~listed["available"]).sum() or 0,
            "columns": columns,
            "dropped": [name for name in header if name not in columns.values()],
        }
    if json:
        options.print_json(facts)
    else:
        _show(summary, facts)
    if summary.unreadable:
        raise MctaError(summary.refusal())


def _facts(summary: Summary) -> dict[str, Any]:
    return {
        "rows": summary.rows,
        "events": summary.events,
        "left_out": summary.left_out,
        "users": summary.users,
        "tracks": summary.tracks,
        "first": summary.first and summary.first.isoformat(),
        "last": summary.last and summary.last.isoformat(),
        "read_as": [
            {"format": format, "files": len(files), "columns": dict(columns)}
            for (format, columns), files in summary.readings.items()
        ],
        "passed_over": sorted(summary.passed_over),
        "unreadable": summary.unreadable,
    }


def _show(summary: Summary, facts: dict[str, Any]) -> None:
    from mcta_tasks.logs.reasons import ADVICE

    kept, left_out = sum(summary.events.values()), summary.left_out.total()
    print(f"Rows read: {summary.rows:,}. Events kept: {kept:,}. Rows left out: {left_out:,}.")
    print(f"Listeners: {summary.users:,}. Tracks: {summary.tracks:,}.")
    print(f"From {summary.first:%Y-%m-%d %H:%M} to {summary.last:%Y-%m-%d %H:%M} UTC.")
    options.print_table(["Event", "Rows"], ((kind, f"{count:,}") for kind, count in summary.events.items()))
    if summary.left_out:
        reasons = (
            (why, f"{n:,}", summary.examples.get(why), ADVICE[why]) for why, n in summary.left_out.items()
        )
        options.print_table(["Left out", "Rows", "First at", "Meaning"], reasons)
    for (format, columns), files in summary.readings.items():
        print(f"Read as {format}: {_some(files, 3)}")
        options.print_table(["Column", "Understood as"], ((name, role) for role, name in columns))
    if summary.listeners:
        print(f"Personal exports belong to: {_some(summary.listeners)}")
    if summary.passed_over:
        print(f"Passed over: {_some(facts['passed_over'])}")
    if summary.unreadable:
        print(f"Could not be read: {_some(list(summary.unreadable))}")
    if counts := facts.get("tracks_file"):
        numbers = (f"{n:,} {what.replace('_', ' ')}" for what, n in counts.items() if isinstance(n, int))
        print("Tracks file:", ", ".join(numbers))
        roles = [(name, role) for role, name in counts["columns"].items()]
        options.print_table(
            ["Column", "Understood as"], roles + [(name, "dropped") for name in counts["dropped"]]
        )


def _some(names: list[str], most: int = NAMES_SHOWN) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return options.printable(", ".join(names[:most])) + more
