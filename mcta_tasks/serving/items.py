"""A list's tracks, packed end to end in one value: far cheaper to publish than a row for each.

An item's reason is the text of the phrase `reason` followed by that of `also`. Phrase 0 is empty.
"""

import re
from functools import cache
from struct import Struct
from typing import Any

FIELDS = [("track", "<u4"), ("reason", "<u4"), ("also", "<u4"), ("score", "<u2")]
"""As NumPy reads many items."""
ITEM = Struct("<4s4s4sH")
"""The same, one at a time, with the codes left as the bytes that the tables are keyed by."""
CODE = re.compile(b"....", re.DOTALL)
FULL_SCORE = 65_535
MAX_ITEMS = 1000
"""In one list. SQLite's view unpacks no more."""


def pack(track: Any, reason: Any, also: Any, score: Any) -> Any:
    import numpy as np  # reading a list does not need it

    items = np.empty(len(track), FIELDS)
    items["track"], items["reason"], items["also"] = track, reason, also
    items["score"] = stored_scores(score)
    return items


def stored_scores(shares: Any) -> Any:
    return (shares * FULL_SCORE + 0.5).astype("<u2")


@cache
def share_of(score: int) -> float:
    return round(score / FULL_SCORE, 5)


def codes_in(packed: bytes) -> list[bytes]:
    return CODE.findall(packed)
