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
    parts = _parts(f"{file.url}/{member}")
    *folders, own = parts[-len(_parts(f"{file.name}/{member}")) :]
    candidates = [*reversed(folders), own, *reversed(parts)]
    name = next((name for name in candidates if not NOBODY.fullmatch(name)), "me")
    return "me" if name in EVERYBODY else name


def _parts(path: str) -> list[str]:
    by_year = re.sub(r"(?<=/(?:19|20)\d\d)/\d\d?(?=[./])", "/part", path)  # listens/2024/3.jsonl
    names = (SUFFIXES.sub("", part, count=1) for part in by_year.split("/") if part not in ("", ".", ".."))
    return [match[1] if (match := DOWNLOAD.fullmatch(name)) else name for name in names]
