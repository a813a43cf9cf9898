"""What a file's name or a dropped column says about its rows. Neither is ever passed over in silence."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

import polars as pl

from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import Unreadable, fold, is_a_name
from mcta_tasks.logs.kinds import HEARD, WORDS, plain, read_flags
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import EVENT

# Patterns for the words of a column's name.
MAYBE_EVENT = "type|kind|activity|interaction|behaviou?r|feedback"
VAGUE = f"{MAYBE_EVENT}|page|verb|status|action|reason|outcome"
VERDICT = "rating|thumbs?|vote|feedback|reaction"
FLAGGED = {
    "disliked": "disliked?",
    "liked": "liked?|loved|favou?rite",
    "skipped": "skip",
    "listened": "complet",
}
TIME_HEARD = "^(?=.*(play|listen|heard|watch))(?=.*(time|duration|ms|milli|sec|ratio|pct|percent))|completion"
BESIDE_THE_POINT = r"\b(id|count|num|avg|average|content|age|context|source|playlist|device|at|date)\b"
TELLING = f"{VAGUE}|{VERDICT}|{'|'.join(FLAGGED.values())}|play|listen|heard|watch"
# What an unknown word for an event most likely means: the first that fits.
LIKELY = {
    "dislike": "dislike|^hate|(^|[ _s])down$|^-1$",
    "like": "like|^love|favou?r|(^|[ _s])up$",
    "skip": "skip|^s$|fwd",
    "ignore": "start|begin",
    "play": "play|listen|song|stream|complet|finish|read|^l$",
}
NAMED_FILE = r"(?i)(?:^|/)((?:un)?(?:dis)?like|skip|impression)s[-_\d]*[./]"
TELLING_FILE = r"(?i)(?<![a-z])((un)?(dis)?like[sd]|loved|favou?rites|skip(s|ped)|downloads\.|impressions)"


def words_in(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*", name)).lower()


def likely_events(column: pl.Series, unknown_only: bool = False) -> dict[str, str]:
    """A guess at each of its commonest words."""
    counts = as_text(column).drop_nulls().rename("word").value_counts(sort=True)
    words = [word for word in plain(counts["word"].head(30)) if is_a_name(word) or len(word) < 4]
    found = {w: WORDS.get(w) or next((k for k in LIKELY if re.search(LIKELY[k], w)), None) for w in words}
    rest = "ignore" if "play" in found.values() else "play"
    return {word: found[word] or rest for word in sorted(words) if not (unknown_only and word in WORDS)}


def is_event_column(column: pl.Series) -> bool:
    """Whether it has a vague name, and holds words for events. One such as `page` must mostly be plays."""
    if not re.fullmatch(VAGUE, name := fold(column.name)) or column.dtype.is_nested():
        return False
    if re.fullmatch(MAYBE_EVENT, name):
        return _share_of(column, set(EVENT.categories)) > 0
    return _share_of(column, {"play"}) >= 0.5


def _share_of(column: pl.Series, kinds: set[str]) -> float:
    counts = as_text(column).rename("word").value_counts(normalize=True, name="share")
    words = [word for word, kind in WORDS.items() if word and kind in kinds]
    return float(counts["share"].filter(plain(counts["word"]).is_in(words)).sum())


def refuse_if_telling(column: pl.Series, roles: Mapping[str, str]) -> None:
    if isinstance(column.dtype, pl.Duration):
        column = column.dt.total_milliseconds()
    is_plain = not (column.dtype.is_nested() or column.dtype.is_temporal() or column.dtype == pl.Binary)
    if is_plain and column.count() and (role := _likely_role(column, roles)):
        raise Unreadable(
            f"its column {column.name} seems to say what happened, and would be dropped. "
            f'Map it in logs.columns, or set drop = ["{column.name}"] under [logs].',
            columns={role: column.name},
            events=likely_events(column, unknown_only=True) if role == "event" else {},
        )


def _likely_role(column: pl.Series, roles: Mapping[str, str]) -> str | None:
    if re.search(BESIDE_THE_POINT, words := words_in(column.name)):
        return None
    values = as_text(column.drop_nulls().unique())
    for role, pattern in FLAGGED.items():
        if re.search(rf"\b({pattern})", words) and not read_flags(values, False).has_nulls():
            return None if role in roles else role
    most = values.cast(pl.Float64, strict=False).quantile(0.9)
    if re.search(TIME_HEARD, words) and most and most < 1e8 and not roles.keys() & HEARD:
        if re.search(r"\b(ratio|pct|percent|completion)", words):
            return "share_played" if most < 2 else "percent_played"
        return "ms_played" if most > 3000 or re.search(r"\b(ms|milli)", words) else "seconds_played"
    tells = re.search(rf"\b({VERDICT})\b", words) and len(values) <= 30
    if not tells and re.search(rf"\b({VAGUE})\b", words):
        known = {"play", "ignore", "skip"} if roles.keys() & {*HEARD, "skipped"} else {"play", "ignore"}
        tells = not set(likely_events(column).values()) <= known or 0 < _share_of(values, {"play"}) < 1
    return "event" if tells and "event" not in roles else None


def event_of_file(name: str, roles: Mapping[str, str], settings: Logs) -> str:
    """For a file that has no column of events."""
    for pattern, event in settings.file_events.items():
        if fnmatchcase(name, pattern):
            return event
    if usual := re.search(NAMED_FILE, name):
        return usual[1].lower()
    if (telling := re.search(TELLING_FILE, name)) and not roles.keys() & {*HEARD, *FLAGGED}:
        word = re.sub(r"s\.?$", "", telling[1].lower())
        raise Unreadable(
            "it has no column of events, and its name says that they are not plays. Set logs.file_events.",
            file_events={f"*{telling[1]}*": WORDS[word]},
        )
    return "play"
