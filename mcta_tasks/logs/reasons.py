"""Why a row gives no event."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum, auto


class Reason(StrEnum):
    """A row is counted under the first that applies."""

    malformed = auto()
    identifying_id = auto()
    not_music = auto()
    private = auto()
    unnamed = auto()
    ignored_event = auto()
    no_id = auto()
    bad_time = auto()
    date_1970 = auto()
    unknown_event = auto()
    bad_number = auto()
    duplicate = auto()
    future_date = auto()


FAULTS = frozenset(
    {
        Reason.malformed,
        Reason.identifying_id,
        Reason.no_id,
        Reason.bad_time,
        Reason.date_1970,
        Reason.unknown_event,
        Reason.bad_number,
    }
)
"""The reasons that mean a broken row. The others are expected in a healthy log."""

# A fault in more than this share of a file's rows is widespread. A tiny file counts as one of so many.
WIDESPREAD, FEWEST_ROWS = 0.1, 50

ADVICE: dict[str, str] = {
    Reason.malformed: "The row has too many fields, a stray quote or broken JSON.",
    Reason.identifying_id: "An id is an e-mail or IP address. Replace such ids with opaque ones.",
    Reason.not_music: "These are podcasts and audiobooks.",
    Reason.private: "These were played in a private session.",
    Reason.unnamed: "The export does not say which track it was.",
    Reason.ignored_event: "These are not listening, or logs.events says to ignore them.",
    Reason.no_id: "The listener or the track is missing. Check logs.columns.",
    Reason.bad_time: "The time is missing or not understood. Check logs.time_format.",
    Reason.date_1970: "The date is in 1970. For seconds from another day, set logs.time_origin = 2024-01-01; "
    "a spreadsheet's day numbers must be saved as dates.",
    Reason.unknown_event: "The event is not a known word. Map it in logs.events.",
    Reason.bad_number: "The time played or the track's length is not a plain number of 0 or more.",
    Reason.duplicate: "The same event was read before.",
    Reason.future_date: "The date is after today.",
}


def nothing_usable(
    rows: int, left_out: Mapping[str, int], first: datetime | None, last: datetime | None
) -> str:
    lines = [f"No event is usable. Rows read: {rows:,}."]
    lines += [
        f"  {count:,} left out as {why}. {ADVICE.get(why, '')}" for why, count in left_out.items() if count
    ]
    if first and last:
        lines.append(f"The logs cover {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    elif not rows:
        lines.append("The files are empty, or have only a header, or are not logs.")
    return "\n".join(lines)
