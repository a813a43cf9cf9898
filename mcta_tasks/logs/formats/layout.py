"""How a text table is laid out, from its first lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mcta_tasks.logs.formats.cells import Wanted, fold

SEPARATORS = ",;\t|\x01"
HEADER_WITHIN = 50
_MBID = r"([0-9a-f-]{36})?"
# Exports that have no header: their columns, and a pattern for a row joined by tabs.
HEADERLESS = {
    "artist album title scrobbled": r"([^\t]*\t){3}\d\d? [A-Z][a-z]{2} \d{4},? \d\d:\d\d",
    "userid timestamp artid artname traid traname": (
        rf"[^\t]+\t\d{{4}}-\d\d-\d\dT[\d:]{{8}}Z\t{_MBID}\t[^\t]+\t{_MBID}\t[^\t]*"
    ),
}


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    separator: str
    lines_above: int = 0


def layout_of(start: str, wanted: Wanted) -> Layout:
    """The header is the line, and the separator the one, that gives the most wanted names."""
    lines, best, most = start.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], None, 0
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _split(line, separator)
            for header, pattern in HEADERLESS.items() if most < 2 and not wanted.header else ():
                if len(cells) == len(header.split()) and re.fullmatch(pattern, "\t".join(cells)):
                    return Layout(header.split(), separator)
            if (found := len({fold(cell) for cell in cells} & wanted.names)) > most:
                best, most = Layout(cells, separator, number + 1), found
    if best and most >= 2:
        return best
    number, line = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    separator = max(SEPARATORS, key=line.count)
    if wanted.header:
        return Layout(wanted.header, separator)
    return best or Layout(_split(line, separator), separator, number + 1)


def _split(line: str, separator: str) -> list[str]:
    cells = re.findall(f' *+(?:"((?:[^"]|"")*+)" *|([^{separator}]*+))[{separator}]', line + separator)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]
