"""The one rule that spaces a list out. The lists compile it with Numba, and the API calls it as it is."""

from typing import Any

SPAN = 10


def arrange(waiting: Any, count: int, keys: Any, most: Any, used: Any, given: int, length: int) -> int:
    """Give each place the first of `waiting[:count]` that fits, and say how many places are filled.

    A row has a key for each limit, such as its artist, at `keys[row * len(most) + limit]`; 0 is none. It fits
    if its key would be among any ten in a row `most[limit]` times at most. The first limit's
    is never there three times together. The first `given` stand as they are. `used` counts by key, and starts
    and ends at zero.
    """
    limits, filled = len(most), 0
    while filled < length:
        at = filled
        while filled >= given and at < count:
            fits = True
            for limit in range(limits):
                key = keys[waiting[at] * limits + limit]
                if (
                    key
                    and used[key]
                    and (
                        used[key] >= most[limit]
                        or (
                            limit == 0
                            and filled > 1
                            and keys[waiting[filled - 1] * limits + limit] == key
                            and keys[waiting[filled - 2] * limits + limit] == key
                        )
                    )
                ):
                    fits = False
                    break
            if fits:
                break
            at += 1
        if at >= count:
            break
        row = waiting[at]
        for place in range(at, filled, -1):
            waiting[place] = waiting[place - 1]
        waiting[filled] = row
        filled += 1
        for limit in range(limits):
            used[keys[row * limits + limit]] += 1
            if filled >= SPAN:
                used[keys[waiting[filled - SPAN] * limits + limit]] -= 1
    for place in range(max(0, filled - SPAN + 1), filled):
        for limit in range(limits):
            used[keys[waiting[place] * limits + limit]] = 0
    return filled
