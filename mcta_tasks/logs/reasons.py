"""Why a row gives no event."""

from enum import StrEnum, auto


class Reason(StrEnum):
    identifying_id = auto()
    no_id = auto()
    bad_time = auto()
    date_1970 = auto()
    unknown_event = auto()
    bad_number = auto()
    future_date = auto()
    not_music = auto()
    private = auto()
    unmatched_feedback = auto()
    ignored_event = auto()
    duplicate = auto()


FAULTS = frozenset(
    {
        Reason.identifying_id,
        Reason.no_id,
        Reason.bad_time,
        Reason.date_1970,
        Reason.unknown_event,
        Reason.bad_number,
    }
)
"""The reasons that mean a broken row. The others are expected in a healthy log."""
