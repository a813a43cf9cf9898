"""What kind of event each row is."""

from collections.abc import Mapping

import polars as pl

from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import Unreadable
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import EVENT

SYNONYMS = {
    "play": "played listen listened stream streamed scrobble",
    "skip": "skipped",
    "download": "downloaded",
    "like": "liked love loved favorite favourite collect thumbs_up",
    "unlike": "unliked unlove unfavorite unfavourite uncollect",
    "dislike": "disliked hate thumbs_down",
    "undislike": "undisliked",
    "impression": "impressed shown displayed",
}
WORDS = {word: kind for kind, words in SYNONYMS.items() for word in [kind, *words.split()]} | {"": "play"}
NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"]
MILLISECONDS = {"ms_played": 1, "seconds_played": 1000, "duration_ms": 1, "duration_seconds": 1000}


def read_kinds(column: pl.Series, own_words: Mapping[str, str]) -> tuple[pl.Series, pl.Series | None]:
    """The kinds, null where the word is unknown, and which rows are to be ignored, if any may be."""
    text = as_text(column)
    if not own_words and not (kinds := text.cast(EVENT, strict=False)).has_nulls():
        return kinds, None
    own = _plain(pl.Series(list(own_words), dtype=pl.String))
    meanings = WORDS | dict(zip(own, own_words.values(), strict=True))
    text = text.fill_null("")
    words = text.unique()
    named = text.replace_strict(words, [meanings.get(word) for word in _plain(words)], return_dtype=pl.String)
    return named.cast(EVENT, strict=False), named == "ignore"


def has_event_words(column: pl.Series) -> bool:
    return any(word and word in WORDS for word in _plain(as_text(column).unique()))


def _plain(words: pl.Series) -> pl.Series:
    return words.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace(r"\.0?$", "")


def mark_skips(
    kinds: pl.Series, columns: Mapping[str, pl.Series], settings: Logs
) -> tuple[pl.Series, pl.Series | None]:
    """The kinds with short plays as skips, and which plays have a number that cannot be read."""
    if not columns.keys() & {"ms_played", "seconds_played", "percent_played"}:
        return kinds, None
    roles = [*MILLISECONDS, "percent_played"]
    numbers = {r: _numbers(columns[r], r) * MILLISECONDS.get(r, 1) for r in roles if r in columns}
    frame = pl.DataFrame(numbers).with_columns(
        kind=kinds, **{role: pl.lit(None, pl.Float64) for role in roles if role not in numbers}
    )
    played, length = (
        pl.coalesce("ms_played", "seconds_played"),
        pl.coalesce("duration_ms", "duration_seconds"),
    )
    share = pl.coalesce(pl.col("percent_played") / 100, pl.when(length > 0).then(played / length))
    short = pl.coalesce(share < settings.full_share, played < settings.full_seconds * 1000)
    is_play = pl.col("kind") == "play"
    marked = frame.select(
        kind=pl.when(is_play & short).then(pl.lit("skip", EVENT)).otherwise("kind"),
        bad=is_play & pl.any_horizontal(pl.col(roles).is_infinite() | (pl.col(roles) < 0)),
    )
    return marked["kind"], marked["bad"]


def _numbers(column: pl.Series, role: str) -> pl.Series:
    """Null where there is no number, and -1 where there is something else."""
    if isinstance(column.dtype, pl.Duration):
        return column.dt.total_milliseconds() / MILLISECONDS.get(role, 1)
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    text = as_text(column)
    if (whole := text.cast(pl.Int64, strict=False)).null_count() == text.null_count():
        return whole.cast(pl.Float64)
    text = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().replace(NO_NUMBER, None)
    text = text.str.replace(r",(\d\d?)$", ".$1").str.strip_suffix("%")
    if MILLISECONDS.get(role) == 1:
        text = text.str.replace_all(r"[, '](\d{3})", "$1").str.replace(" ?ms$", "")
        if text.str.contains(r"^[1-9]\d{0,2}\.\d{3}$").any() and not text.str.contains(r"\d{4}").any():
            raise Unreadable(
                f"in {column.name}, a point may or may not mark thousands. Write 12.000 as 12000."
            )
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.set(numbers.is_null() & text.is_not_null(), -1)
