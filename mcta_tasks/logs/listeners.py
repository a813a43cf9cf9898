"""Whose a personal export is."""

import re

from mcta_tasks.store import File

SUFFIXES = re.compile(
    r"( ?\(\d+\)| copy| - Copy)?(\.(csv|tsv|txt|jsonl?|ndjson|parquet|gz|zstd?|zip))*$", re.I
)
DOWNLOAD = re.compile(r"(?:scrobbles|recenttracks|listenbrainz)[-_](.+)[-_]\d{10}")
# What services and tools call files and folders, whoever they belong to.
NOBODY = re.compile(
    r"(streaming_?history.*|endsong|my_?(spotify_)?data|spotify( .* (history|data))?|last\.?fm|listenbrainz"
    r"|scrobbles|listens|feedback|history|plays|exports?|data|logs|part|page)[-_ \d]*"
    r"|(19|20)\d\d([-_/]\d\d?){0,2}|\w+=.*|",
    re.I,
)
EVERYBODY = {"Downloads", "Desktop", "Documents"}


def listener_of(file: File, member: str) -> str:
    """Its nearest folder or zip below the place that was listed, else its file, else a folder above."""
    inner = _parts(f"{file.name}/{member}")
    outer = _parts(file.url.removesuffix(file.name))
    candidates = [*reversed(inner[:-1]), inner[-1], *reversed(outer)]
    name = next((name for name in candidates if not NOBODY.fullmatch(name)), "me")
    return "me" if name in EVERYBODY else name


def _parts(path: str) -> list[str]:
    by_year = re.sub(r"\b((?:19|20)\d\d)(/\d\d?\b){1,2}", r"\1", path)  # listens/2024/3.jsonl
    names = (SUFFIXES.sub("", part, count=1) for part in by_year.split("/") if part not in ("", ".", ".."))
    return [match[1] if (match := DOWNLOAD.fullmatch(name)) else name for name in names]
