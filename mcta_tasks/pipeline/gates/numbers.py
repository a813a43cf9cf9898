"""What a suite judges: one row of figures."""

Figures = dict[str, float | str | None]
"""None stands where there is too little data to tell. Text is for a check's advice, as in `$last_day`."""

ENOUGH_LISTENERS = 20


def ratio(part: float, whole: float, can_tell: object = True) -> float | None:
    return round(float(part / whole), 4) if whole and can_tell else None
