"""Ids and names as clean text."""

import ipaddress
import unicodedata
from collections.abc import Callable

import polars as pl

from mcta_tasks.ids import CONTROLS
from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import Unreadable, limits

EMAIL = r"[^@\s]@[^@\s]+\.\p{L}{2,}"
IPV4 = r"^((25[0-5]|2[0-4]\d|[01]?\d?\d)\.){3}(25[0-5]|2[0-4]\d|[01]?\d?\d)([:/]\d+)?$"
IPV6 = r"^\[?([0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)(?:[\]%/].*)?$"
SUSPECT = ["@", ".", ":", "\\", "\x7f", *map(chr, range(33))]
SLICE = 100_000
PLAIN_PUNCTUATION = str.maketrans("‘’“”‐–—", "''\"\"---")


def read_ids(column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The ids, null where there is none, and which are e-mail or IP addresses, if any are."""
    if column.dtype.is_integer():
        return column.cast(pl.String), None
    ids = _from_floats(column) if column.dtype.is_float() else as_text(column)
    lengths = ids.str.len_bytes()
    if (lengths.max() or 0) > limits.ID:  # type: ignore[operator]
        raise Unreadable(f"{column.name} holds an id of over {limits.ID:,} bytes.")
    if lengths.min() != 0 and _plain(ids):
        return ids, None
    ids = _by_value(ids, _clean_ids)
    addresses = _addresses(ids.drop_nulls().unique())
    return ids, ids.is_in(addresses) if addresses else None


def read_names(column: pl.Series) -> pl.Series:
    """Most are plain ASCII, and need nothing done."""
    text = as_text(column)
    rows = (~text.str.contains(r"^[!-\[\]-~]([ -~]*[!-~])?$")).arg_true()
    return text.clone().scatter(rows, _by_value(text.gather(rows), _clean_text)) if len(rows) else text


def ids_from_names(artists: pl.Series, titles: pl.Series) -> pl.Series:
    """The dash between the two is one that neither keeps, so different pairs get different ids."""
    return _by_value(artists, _comparable) + " – " + _by_value(titles, _comparable)


def _plain(ids: pl.Series) -> bool:
    """Searching joined ids for single characters is several times faster than any pattern."""
    joined = (ids.slice(start, SLICE).str.join("").item() for start in range(0, len(ids), SLICE))
    return all(text.isascii() and not any(character in text for character in SUSPECT) for text in joined)


def _by_value(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change each distinct value once."""
    old = column.drop_nulls().unique()
    new = change(old)
    return (
        column if new.equals(old) else column.replace_strict(old, new, default=None, return_dtype=pl.String)
    )


def _clean_text(values: pl.Series) -> pl.Series:
    """`clean_id`, for a column."""
    spaced = values.str.replace_all(CONTROLS.pattern, " ")
    return spaced.str.strip_chars().str.normalize("NFC").replace(["", "\\N"], None)


def _clean_ids(values: pl.Series) -> pl.Series:
    ids = _clean_text(values)
    if ids.str.contains(r"^\d(\.\d+)?E\+\d\d$|^\d\.\d+e\+\d\d$").any():
        raise Unreadable(f"{values.name} holds ids rounded like 1.23E+17. Export them again, as text.")
    # A column of whole numbers with a gap in it is often saved as 7.0, 8.0 and so on.
    pointed = ids.filter(ids.str.contains(r"^\d+\.\d+$"))
    return ids.str.replace(r"^(\d+)\.0$", "$1") if pointed.str.ends_with(".0").all() else ids


def _from_floats(column: pl.Series) -> pl.Series:
    numbers = column.fill_nan(None)
    if (numbers.abs() >= (2**53 if column.dtype == pl.Float64 else 2**24)).any():
        raise Unreadable(f"{column.name} holds floats too large to be exact ids. Export them again, as text.")
    return (numbers.cast(pl.Int64) if (numbers % 1 == 0).all() else numbers).cast(pl.String)


def _comparable(names: pl.Series) -> pl.Series:
    def key(name: str) -> str:
        folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
        return " ".join(folded.translate(PLAIN_PUNCTUATION).split())[: limits.ID // 8]

    return pl.Series([key(name) for name in names], dtype=pl.String)


def _addresses(ids: pl.Series) -> list[str]:
    hosts = pl.DataFrame({"id": ids, "host": ids.str.extract(IPV6)}).drop_nulls()
    sixes = [whole for whole, host in hosts.iter_rows() if _is_ipv6(host)]
    return ids.filter(ids.str.contains(f"{EMAIL}|{IPV4}")).to_list() + sixes


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
