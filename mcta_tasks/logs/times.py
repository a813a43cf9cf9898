"""Times, however they are written, as instants in UTC. What cannot be read becomes null."""

import re
from collections.abc import Sequence
from datetime import date

import polars as pl

from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import Unreadable
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import TIME

EPOCH = date(1970, 1, 1)
DAY = 86_400_000
START_OF_1971 = 365 * DAY
EARLIEST, LATEST = -DAY, 253_402_214_400_000  # the last days of 1969 and 9999
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

ISO = re.compile(
    r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{1,9})?(?:(Z| UTC|\+00(?::?00)?)|([+-]\d\d(?::?\d\d)?))?"
)
DATES = ("%Y-%m-%d", "%d %B %Y", "%d-%B-%Y", "%B %d %Y")
CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
COMPACT = ("%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y%m%d")
# These leave one spelling of what people write in several.
TIDYING = {
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ": "",
    r"^(\d{1,4})[./](\d\d?)[./](\d)": "$1-$2-$3",
    r"(:\d\d),(\d)": "$1.$2",
    r"(\d)[Tt](\d)|[\s,]+": "$1 $2",
    r" ?(?:UTC|GMT)? ?([+-]\d\d:?\d\d)$": "$1",
    r" ?(?:[Zz]|UTC|GMT)$": "+00:00",
}


def read_times(column: pl.Series, settings: Logs, earliest: int | None = EARLIEST) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime) or column.dtype == pl.Date:
        times = _in_utc(column, settings.time_zone)
    elif (
        column.dtype.is_numeric()
        and "%" not in (settings.time_format or "")
        and not _compact(column, settings)
    ):
        times = _from_numbers(column, settings)
    else:
        times = _from_text(as_text(column), settings)
    instants = times.to_physical()
    if earliest is None or earliest <= (instants.min() or 0) <= (instants.max() or 0) <= LATEST:  # type: ignore[operator]
        return times
    return pl.select(pl.when(instants.is_between(EARLIEST, LATEST)).then(times)).to_series()


def _in_utc(times: pl.Series, zone: str) -> pl.Series:
    if times.dtype == pl.Date:
        times = times.cast(pl.Datetime("ms"))
    if zone != "UTC" and not getattr(times.dtype, "time_zone", None):
        times = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return times if times.dtype == TIME else times.cast(TIME)


def _compact(numbers: pl.Series, settings: Logs) -> bool:
    """Whether they are dates such as 202403141000, which as Unix times would lie in 1970, 1976 or 2611."""
    if settings.time_format or settings.time_origin != EPOCH:
        return False
    middle = numbers.drop_nulls().head(101).median()
    return isinstance(middle, float) and any(1990 <= middle / 10**digits < 2100 for digits in (4, 8, 10))


def _from_numbers(numbers: pl.Series, settings: Logs) -> pl.Series:
    """Unless the unit is set, a number is in the coarsest unit that puts it before the year 5138."""
    number = pl.lit(numbers).cast(pl.Float64)
    unit = NANOSECONDS.get(settings.time_format or "") or (
        pl.when(number < 1e11)
        .then(1e9)
        .when(number < 1e14)
        .then(1e6)
        .when(number < 1e17)
        .then(1e3)
        .otherwise(1)
    )
    origin = (settings.time_origin - EPOCH).days * DAY
    # Half a microsecond keeps a float's rounding from moving a time into the millisecond before.
    milliseconds = (number * (unit / 1e6) + 0.0005).floor() + origin
    return pl.select(milliseconds.cast(pl.Int64, strict=False).cast(TIME)).to_series()


def _from_text(text: pl.Series, settings: Logs) -> pl.Series:
    """Most files write every time in one way, so that is tried on all, and other ways on the rest."""
    first = text.first(ignore_nulls=True)
    if "%" in (settings.time_format or ""):
        times = _parse(text.str.strip_chars(), str(settings.time_format), settings.time_zone)
    elif iso := ISO.fullmatch(str(first)):
        between, fraction, utc, offset = iso.groups("")
        # Polars is fastest with a fixed number of digits, and a zone that is only text.
        digits = {0: "", 4: ".%3f", 7: ".%6f", 10: ".%9f"}.get(len(fraction), "%.f")
        pattern = f"%Y-%m-%d{between}%H:%M:%S{digits}{'%#z' if offset else utc}"
        times = _parse(text, pattern, "UTC" if utc else settings.time_zone)
    else:
        return _any_spelling(text, settings)
    if times.null_count() == text.null_count():
        return times
    rest = times.is_null().arg_true()
    return times.scatter(rest, _any_spelling(text.gather(rest), settings))


def _any_spelling(text: pl.Series, settings: Logs) -> pl.Series:
    text = text.str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    if _compact(numbers, settings):
        return _first_that_fits(text, COMPACT, settings.time_zone)
    if text.head(100).str.contains(r"^\d\.\d{1,5}E\+\d\d$").mean() == 1:
        raise Unreadable(f"{text.name} holds times rounded like 1.71E+12. Export them again, in full.")
    times = _from_numbers(numbers, settings)
    rest = (numbers.is_null() & text.is_not_null()).arg_true()
    if rest.is_empty():
        return times
    written = text.gather(rest)
    values = tidy = written.unique(maintain_order=True)
    for old, new in TIDYING.items():
        tidy = tidy.str.replace_all(old, new)
    dates = [*DATES, *_day_and_month(tidy, values, settings)]
    patterns = [d + clock + zone for d in dates for clock in CLOCKS for zone in ("", "%#z")] + dates
    parsed = _first_that_fits(tidy, patterns, settings.time_zone)
    return times.scatter(rest, written.replace_strict(values, parsed, return_dtype=TIME))


def _day_and_month(tidy: pl.Series, written: pl.Series, settings: Logs) -> list[str]:
    """The order of dates such as 03/04/2024, if the file itself proves it."""
    parts = tidy.str.extract_groups(r"^([0-9]{1,2})-([0-9]{1,2})-([0-9]{4}|[0-9]{2})\b").struct.unnest()
    first, second, year = (part.cast(pl.Int32) for part in parts)
    if settings.time_format or year.null_count() == len(year):
        return []
    day_first, month_first = ((first > 12) & (second <= 12)).any(), ((second > 12) & (first <= 12)).any()
    if (year >= 100).all() and (day_first != month_first or (first == second).all()):
        return ["%m-%d-%Y" if month_first else "%d-%m-%Y"]
    example = written.filter(year.is_not_null()).str.extract(r"(\d+\D\d+\D\d+)")[0]
    raise Unreadable(
        f"in {written.name}, the day and month of dates such as {example} could be swapped. Set "
        'logs.time_format, for example to "%d/%m/%Y %H:%M" or "%m/%d/%Y %H:%M:%S" (%y is a two-digit year).',
        time_format=_likely_format(written.filter(year.is_not_null())[0]),
    )


def _likely_format(time: str) -> str:
    """Those who write AM and PM mostly put the month first."""
    time, american = re.subn(r"(?i)[ap]m", "%p", re.sub(r"\d{4}", "%Y", time))
    parts = iter(("md" if american else "dm") + "y" * ("%Y" not in time) + ("IMS" if american else "HMS"))
    return re.sub(r"\d+", lambda _: f"%{next(parts, 'f')}", time)


def _first_that_fits(text: pl.Series, patterns: Sequence[str], zone: str) -> pl.Series:
    times = pl.repeat(None, len(text), dtype=TIME, eager=True)
    for pattern in sorted(patterns, key=lambda pattern: _parse(text.head(20), pattern, zone).null_count()):
        rest = times.is_null().arg_true()
        if not rest.is_empty():
            times.scatter(rest, _parse(text.gather(rest), pattern, zone))
    return times


def _parse(text: pl.Series, pattern: str, zone: str) -> pl.Series:
    try:
        parsing = pl.first().str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
        return _in_utc(text.to_frame().lazy().select(parsing).collect().to_series(), zone)
    except pl.exceptions.PolarsError, ValueError:
        raise Unreadable(f"times cannot be read by {pattern!r}. Check logs.time_format.") from None
