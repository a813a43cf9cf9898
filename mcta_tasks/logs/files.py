"""Which files are logs, judged by their names alone."""

import hashlib
import re
from fnmatch import fnmatchcase
from pathlib import Path

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.table_formats import current_files
from mcta_tasks.settings import Settings
from mcta_tasks.store import File, list_files

CLUTTER = re.compile(
    r"(^|/)(\.|~\$|_[^/=]*/|_[^/.]*$)"  # hidden files, lock files, and the markers of Spark and Hadoop
    r"|(^|/)(read_?me[^/]*|(licen[cs]e|source|notes?|changelog|makefile|sha\d*sums)(\.txt)?|_?manifest(\.json)?)$"
    r"|(\.(md|rst|pdf|html?|png|jpe?g|toml|ya?ml|ini|lock|py|ipynb|sh|sql|db|db-wal|db-shm|crc|md5|sha\d+"
    r"|done|tmp|part|crdownload|bak|metadata)|-manifest\.csv|~|_\$folder\$)$",
    re.I,
)
SIDE_TABLE = re.compile(r"(^|/)(tracks|posts)(\.\w+){1,2}$", re.I)
PEOPLE_OR_THINGS = re.compile(
    r"[/_-](users|items|artists|albums|songs|tracks|members|customers|profiles|mapping|embeddings|metadata)"
    r"(/part[^/]*|(\.\w+)*)$",
    re.I,
)
# The files that come with an export and hold no plays.
SIDE_FILE = re.compile(
    r"/(spotify [^/]+|mydata|my_spotify_data[^/]*)/(?!streaming|endsong)[^/]*\.json$"
    r"|/(user|userdata|useraddress|identity|identifiers|follow|inferences|marquee|payments|playlist\d*|yourlibrary"
    r"|searchqueries|wrapped\d*|yoursoundcapsule|duonewfamily|familyplan|pinned_recording|_[^/]*)\.jsonl?$"
    r"|/userid-profile\.tsv$",
    re.I,
)
FEEDBACK = re.compile(r"(.*/|)feedback\.jsonl?(\.gz|\.zst)?")


def find_logs(settings: Settings) -> tuple[list[File], list[File]]:
    """The logs, and the files passed over. What mcta itself reads or writes is no log, wherever it lies."""
    if not (path := settings.logs.path):
        raise MctaError("No logs were named. Give LOGS, or set logs.path in mcta.toml.")

    def excluded(file: File) -> bool:
        return any(fnmatchcase(file.name, pattern) for pattern in settings.exclude.files)

    files, root = current_files(list_files(path), excluded), _absolute(path)
    if [file.url for file in files] == [root]:
        return ([], files) if excluded(files[0]) else (files, [])
    own = settings.logs.tracks, settings.home, settings.store_url, settings.evaluation.posts
    homes = [file.url.removesuffix("/serving.db") for file in files if file.name.endswith("/serving.db")]
    places = [_absolute(str(place)) for place in [*own, *homes] if place]
    others = tuple(f"{place}/" for place in places if place.startswith(f"{root}/"))
    logs, clutter = list[File](), list[File]()
    for file in files:
        (clutter if is_clutter(file.name) or f"{file.url}/".startswith(others) else logs).append(file)
    if not logs:
        names = ", ".join(file.name for file in clutter[:5])
        raise MctaError(f"There is no log under {path}, only files such as {names}. Check the path.")
    logs = _with_exports_whole(logs)
    return [file for file in logs if not excluded(file)], clutter + list(filter(excluded, logs))


def is_clutter(name: str, among_logs: bool = True) -> bool:
    return bool(CLUTTER.search(name) or (among_logs and SIDE_TABLE.search(name)))


def is_export_part(name: str) -> bool:
    """Whether, in the folder of a ListenBrainz export, it holds listens or feedback."""
    return bool(re.match(r"listens[/.]|feedback\.", name)) and not is_clutter(name)


def _absolute(url: str) -> str:
    return url.rstrip("/") if "://" in url else str(Path(url).expanduser().absolute())


def _with_exports_whole(logs: list[File]) -> list[File]:
    """Feedback needs the listens beside it, so together they are one file, whose name ends in a slash."""
    for feedback in [match for file in logs if (match := FEEDBACK.fullmatch(file.name))]:
        folder = feedback[1]
        parts = [f for f in logs if f.name.startswith(folder) and is_export_part(f.name.removeprefix(folder))]
        if len(parts) > 1:
            url = parts[0].url.removesuffix(parts[0].name) + folder
            stamp = hashlib.sha256(repr([(f.name, f.size, f.stamp) for f in parts]).encode()).hexdigest()
            whole = File(
                folder or "./", url, sum(f.size for f in parts), stamp, max(f.modified for f in parts)
            )
            logs = sorted({*logs, whole} - {*parts})
    return logs
