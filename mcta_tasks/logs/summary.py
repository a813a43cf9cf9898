from collections.abc import Mapping
from datetime import datetime


def nothing_usable(
    rows: int, left_out: Mapping[str, int], first: datetime | None, last: datetime | None
) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count) or "none"
    dates = (
        f"The logs cover {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        if first and last
        else "No row has a usable date."
    )
    return f"No event is usable. Rows read: {rows:,}. Left out: {reasons}. {dates}"
