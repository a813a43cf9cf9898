"""What kind of event each row is."""

from collections.abc import Mapping

import polars as pl

from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import Unreadable
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import EVENT

SYNONYMS = {
    "play": "played listen listened stream streamed scrobble nextsong",
    "skip": "skipped",
    "download": "downloaded",
    "like": "liked love loved favorite favourite collect star thumbs_up",
    "unlike": "unliked unlove unfavorite unfavourite uncollect",
    "dislike": "disliked hate thumbs_down",
    "undislike": "undisliked",
    "impression": "impressed shown displayed",
    "ignore": "page_view pageview screen_view search login logout pause resume seek",
}
WORDS = {word: kind for kind, words in SYNONYMS.items() for word in [kind, *words.split()]} | {"": "play"}
FLAGS = {word: word[0] in "ty1" for word in ("true", "t", "yes", "y", "1", "false", "f", "no", "n", "0")}
NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"]
HEARD = {"ms_played": 1, "seconds_played": 1000, "percent_played": 0.01, "share_played": 1}
UNITS = HEARD | {"duration_ms": 1, "duration_seconds": 1000}


def read_kinds(column: pl.Series, own_words: Mapping[str, str]) -> tuple[pl.Series, pl.Series | None]:
    """The kinds, null where the word is unknown, and which rows are to be ignored, if any may be."""
    text = as_text(column)
    if not own_words and not (kinds := text.cast(EVENT, strict=False)).has_nulls():
        return kinds, None
    own = plain(pl.Series(list(own_words), dtype=pl.String))
    meanings = WORDS | dict(zip(own, own_words.values(), strict=True))
    text = text.fill_null("")
    words = text.unique()
    named = text.replace_strict(words, [meanings.get(word) for word in plain(words)], return_dtype=pl.String)
    return named.cast(EVENT, strict=False), named == "ignore"


def read_flags(column: pl.Series, empty: bool | None, more: Mapping[str, bool] = FLAGS) -> pl.Series:
    """Null where a value is neither true nor false."""
    words = (text := as_text(column).fill_null("")).unique()
    meanings = dict.fromkeys(NO_NUMBER, empty) | FLAGS | {"on": True, "off": False, **more}
    flags = pl.Series([meanings.get(word) for word in plain(words)], dtype=pl.Boolean)
    return text.replace_strict(words, flags).cast(pl.Boolean)


def plain(words: pl.Series) -> pl.Series:
    return words.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace(r"\.0?$", "")


def mark_skips(
    kinds: pl.Series, columns: Mapping[str, pl.Series], settings: Logs
) -> tuple[pl.Series, pl.Series | None]:
    """The kinds with short plays as skips, and which plays have a number that cannot be read."""
    if not columns.keys() & {*HEARD, "skipped", "listened"}:
        return kinds, None
    known = {role: read_numbers(columns[role], role) * UNITS[role] for role in UNITS if role in columns}
    frame = kinds.to_frame("kind").with_columns(**dict.fromkeys(UNITS, pl.lit(None, pl.Float64)) | known)
    played = pl.coalesce("ms_played", "seconds_played")
    length = pl.coalesce("duration_ms", "duration_seconds")
    share = pl.coalesce("percent_played", "share_played", pl.when(length > 0).then(played / length))
    unheard = ~pl.lit(columns.get("listened", True))
    short = pl.coalesce(share.round(9) < settings.full_share, played < settings.full_seconds * 1000, unheard)
    is_play, skipped = pl.col("kind") == "play", short | pl.lit(columns.get("skipped", False))
    marked = frame.select(
        kind=pl.when(is_play & skipped).then(pl.lit("skip", EVENT)).otherwise("kind"),
        bad=is_play & pl.any_horizontal(pl.col(*UNITS).is_infinite() | (pl.col(*UNITS) < 0)),
    )
    return marked["kind"], marked["bad"]


def read_numbers(column: pl.Series, role: str) -> pl.Series:
    """Null where there is no number, and -1 where there is something else."""
    if isinstance(column.dtype, pl.Duration):
        return column.dt.total_milliseconds() / UNITS[role]
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    text = as_text(column)
    if (whole := text.cast(pl.Int64, strict=False)).null_count() == text.null_count():
        return whole.cast(pl.Float64)
    text = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().replace(NO_NUMBER, None)
    text = text.str.replace(r",(\d\d?)$", ".$1").str.strip_suffix("%")
    if "ms" in role:
        text = text.str.replace_all(r"[, '](\d{3})", "$1").str.replace(" ?ms$", "")
        if text.str.contains(r"^[1-9]\d{0,2}\.\d{3}$").any() and not text.str.contains(r"\d{4}").any():
            raise Unreadable(
                f"in {column.name}, a point may or may not mark thousands. Write 12.000 as 12000."
            )
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.set(numbers.is_null() & text.is_not_null(), -1)
