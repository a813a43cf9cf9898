"""Starting a run: its files are parsed, and its date is fixed."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta

from mcta_tasks.engine import calendar
from mcta_tasks.engine.erasures import load_erasures
from mcta_tasks.engine.heard import gather_heard
from mcta_tasks.engine.parsed_files import events_by_day
from mcta_tasks.engine.parsing import parse_logs, parse_tracks
from mcta_tasks.engine.run import Occasion, Run
from mcta_tasks.engine.step import Plan
from mcta_tasks.errors import MctaError
from mcta_tasks.logs.reasons import nothing_usable
from mcta_tasks.settings import Settings


def start_run(
    plan: Plan,
    settings: Settings,
    as_of: date | None,
    today: date,
    waivers: Mapping[str, str] | None = None,
    live: bool = False,
) -> Run:
    """With no date, it is as of the day after the logs' last: today at least, if they are a `live` feed."""
    calendar.refuse_future(as_of or today, today)
    erasures = load_erasures(settings)
    logs, tracks = parse_logs(settings, erasures, as_of), parse_tracks(settings, erasures)
    days = events_by_day(logs, settings.exclude.dates)
    occasion = Occasion(whole_before=as_of) if as_of else Occasion(today, today if live else None)
    as_of = as_of or max(calendar.last_day(days, today) + timedelta(1), today if live else date.min)
    heard = gather_heard(settings, erasures, logs, tracks)
    run = Run(
        plan, settings, as_of, logs, tracks, heard, erasures.key, waivers or {}, occasion, kept=erasures.kept
    )
    if not run.days:
        left_out = sum((Counter(log.left_out) for log in logs), Counter[str]())
        first_and_last = (datetime.combine(end(days), time(), UTC) if days else None for end in (min, max))
        found = nothing_usable(sum(log.rows for log in logs), left_out, *first_and_last)
        raise MctaError(f"No event is in the {settings.score.window_days} days before {as_of}. {found}")
    return run
