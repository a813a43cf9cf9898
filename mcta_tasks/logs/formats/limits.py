"""The most that one file may ask of the readers. Real files stay far below each limit."""

from collections.abc import Mapping

from mcta_tasks.logs.formats.cells import Unreadable

LINE = 16_000_000
"""Characters in a line of CSV or in one JSON record."""
FIELD = 131_072
"""Bytes in a field that is used."""
ID = 2_000
NESTING = 100
ROWS = 100_000_000
ZIP_MEMBERS = 10_000


def unpacked_bytes(packed: int) -> int:
    """Logs shrink about tenfold when packed, so a file that grows 200-fold is not one."""
    return min(max(200 * packed, 64_000_000), 16_000_000_000)


def check_rows(rows: int, malformed: Mapping[int, str]) -> None:
    if rows > ROWS:
        raise Unreadable(f"it has over {ROWS:,} rows. Split it into several files.")
    if len(malformed) > max(1_000, rows // 2):  # broken throughout
        raise Unreadable(malformed[min(malformed)])
