"""Commands that make and publish lists, without Airflow."""

from dataclasses import asdict
from datetime import date, timedelta
from typing import Annotated, Any

import typer

from mcta_tasks.cli.options import (
    AsOf,
    Json,
    Logs,
    Preset,
    Sets,
    Tracks,
    day_option,
    print_json,
    printable,
    settings_from,
    today,
)
from mcta_tasks.errors import GateFailed, MctaError

app = typer.Typer()

Waive = Annotated[list[str] | None, typer.Option(metavar="CHECK", help="Go on if this check fails.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why it is waived, for the record.")]


@app.command(epilog="Example: mcta run logs/ --tracks tracks.csv --as-of 2025-03-01")
def run(
    logs: Logs = None,
    tracks: Tracks = None,
    as_of: AsOf = None,
    preset: Preset = None,
    waive: Waive = None,
    reason: Reason = None,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Run every step and gate, and publish the lists."""
    from mcta_tasks.engine.progress import progress_bars
    from mcta_tasks.engine.workers import start_workers

    start_workers(settings := settings_from(sets, logs, tracks, preset), "mcta_tasks.steps")
    from mcta_tasks.gates.suites import waivers_of  # while the workers import theirs
    from mcta_tasks.operations.publish import run_day

    with progress_bars():
        published = asdict(run_day(settings, as_of, today(), waivers_of(settings, waive or [], reason)))
    if as_json:
        print_json(published)
    else:
        _show(published)


@app.command(epilog="Example: mcta backfill logs/ --from 2025-03-01 --to 2025-03-07")
def backfill(
    first: Annotated[date, day_option("--from", "The first as-of date.")],
    last: Annotated[date, day_option("--to", "The last as-of date, included.")],
    logs: Logs = None,
    tracks: Tracks = None,
    preset: Preset = None,
    waive: Waive = None,
    reason: Reason = None,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Publish a version for each day, oldest first. A day that a gate stops does not stop the others."""
    from mcta_tasks.engine.calendar import refuse_future
    from mcta_tasks.engine.progress import progress_bars
    from mcta_tasks.gates.suites import waivers_of
    from mcta_tasks.operations.publish import run_day

    settings = settings_from(sets, logs, tracks, preset)
    waivers = waivers_of(settings, waive or [], reason)
    refuse_future(last, today())
    if first > last:
        raise MctaError(f"--from {first} is after --to {last}.")
    days: list[dict[str, Any]] = []
    for day in (first + timedelta(n) for n in range((last - first).days + 1)):
        try:
            with progress_bars():
                days.append(asdict(run_day(settings, day, today(), waivers)))
        except GateFailed as error:
            days.append({"as_of": day.isoformat(), "error": str(error)})
        if not as_json:
            _show(days[-1])
    if as_json:
        print_json(days)
    if stopped := [day["as_of"] for day in days if "error" in day]:
        raise MctaError(f"A gate stopped {len(stopped)} of {len(days)} days: {', '.join(stopped)}.")


def _show(day: dict[str, Any]) -> None:
    if "error" in day:
        lines = f"As of {day['as_of']}: {day['error']}".splitlines()
    else:
        listeners = f"{day['listeners']:,} listener{'s' * (day['listeners'] != 1)}"
        lines = [f"Lists for {listeners}, as of {day['as_of']}. {day['why']}", *day["notes"]]
        lines += [f"Warning: {warning}" for warning in day["warnings"]]
    print(*map(printable, lines), sep="\n", flush=True)
