"""Log files, parsed once each and kept in the store, so that a run parses only new and changed files."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any

from xxhash import xxh3_64_hexdigest

from mcta_tasks.code_stamp import code_stamp
from mcta_tasks.engine.erasures import Erasures, stop_if_overtaken
from mcta_tasks.engine.packed_logs import digests_of, heard_in, pack_log
from mcta_tasks.engine.parsed_files import PACKED, PARSED, LogFile, TracksFile, write_log
from mcta_tasks.engine.reservations import reserve
from mcta_tasks.engine.workers import spread, stop_workers
from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.logs.events import ParsedLog, read_log
from mcta_tasks.logs.files import find_logs
from mcta_tasks.logs.tracks import read_tracks
from mcta_tasks.settings import Settings
from mcta_tasks.store import File, list_files, open_place
from mcta_tasks.store.checked import as_parquet
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import read_receipt, sizes_under, write_receipt

# So many bytes of logs are parsed before a worker has done its imports.
QUICKER_THAN_A_WORKER = 2_000_000
DATE_IN_NAME = re.compile(
    r"(?<![0-9a-zA-Z])((?:19|20)\d\d)[-_/]?(0[1-9]|1[012])(?:[-_/]?([0-3]\d))?(?![0-9a-z])"
)


def parse_logs(settings: Settings, erasures: Erasures, as_of: date | None = None) -> tuple[LogFile, ...]:
    """The log files as they are now, oldest events first."""
    store = open_place(settings.store_url)
    files = {_folder(file, settings, erasures): file for file in find_logs(settings)[0]}
    reserve(settings, list(files))
    sizes = sizes_under(store, PARSED)
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda folder: read_receipt(store, f"{folder}/receipt.json", sizes), files)
        receipts = dict(zip(files, found, strict=True))
    new = [folder for folder, receipt in receipts.items() if not receipt]
    work = [(files[folder], folder, settings, erasures, as_of, len(files) == 1) for folder in new]
    is_quick = sum(files[name].size for name in new) < QUICKER_THAN_A_WORKER
    try:
        receipts |= zip(new, spread(settings, "Parse new log files", _parse, work, is_quick), strict=True)
    except BaseException:
        stop_workers()  # or the error would wait for every other file
        raise
    finally:
        stop_if_overtaken(store, erasures.key)
    logs = (
        LogFile(folder, **receipt, first=min(receipt["days"], default=_named_day(files[folder])))
        for folder, receipt in receipts.items()
        if receipt
    )
    return tuple(sorted(logs, key=lambda log: log.first))


def parse_tracks(settings: Settings, erasures: Erasures) -> TracksFile | None:
    """The tracks file as it is now."""
    if not settings.logs.tracks:
        return None
    store = open_place(settings.store_url)
    folder = _folder(files := list_files(settings.logs.tracks), settings, erasures)
    reserve(settings, [folder])
    if not (receipt := read_receipt(store, f"{folder}/receipt.json", sizes_under(store, folder))):
        tracks = read_tracks(settings.logs.tracks, settings.logs)
        if tracks.is_empty():
            raise MctaError(f"{settings.logs.tracks} lists no track. Export it again, or run without it.")
        store.write(name := f"{folder}/tracks.parquet", data := as_parquet(tracks))
        receipt = {"files": {name: len(data)}, "digest": xxh3_64_hexdigest(data)}
        write_receipt(store, f"{folder}/receipt.json", receipt)
    return TracksFile(folder, receipt["digest"], max(file.modified for file in files))


def _folder(content: File | list[File], settings: Settings, erasures: Erasures) -> str:
    reading = settings.logs.model_dump(exclude={"path", "tracks"})
    return erasures.folder(PARSED, key_of(code_stamp(__name__), content, reading))


def _named_day(file: File) -> str:
    found = DATE_IN_NAME.search(file.name)
    return "-".join(found.groups("01")) if found else ""


def _read(file: File, settings: Settings, is_alone: bool) -> ParsedLog:
    try:
        return read_log(file, settings.logs)
    except Unavailable:
        raise
    except MctaError as error:
        if is_alone:
            raise
        cause, *cure = str(error).split("\n")
        without = f"To run without this file, add {file.name!r} to exclude.files."
        raise MctaError("\n".join([cause, without, *cure])) from None
    finally:
        now = file if file.name.endswith("/") else open_place(file.url).itself()
        if not now or now.stamp != file.stamp:
            raise Unavailable(f"{file.url} changed or vanished while it was being read. Run again.") from None


def _parse(
    file: File, folder: str, settings: Settings, erasures: Erasures, as_of: date | None, is_alone: bool
) -> dict[str, Any] | None:
    try:
        log = _read(file, settings, is_alone)
    except MctaError:
        if as_of and not is_alone and _named_day(file) >= as_of.isoformat():
            return None  # a later day's file, perhaps still being written, must not stop this day
        raise
    is_shown = log.events["event"] == "impression"
    listeners, heard = pack_log(log.events.filter(~is_shown))
    shown = pack_log(log.events.filter(is_shown))[0] if is_shown.any() else PACKED
    facts = {
        "digests": digests_of(listeners, log.names),
        "addresses": log.addresses,
        "rows": log.rows,
        "left_out": dict(log.left_out["reason"].value_counts().sort("reason").rows()),
    }
    if len(left := erasures.drop(listeners)) < len(listeners):
        heard = heard_in(left, heard["track_id"])
    return write_log(
        open_place(settings.store_url), folder, left, erasures.drop(shown), log.names, heard, facts
    )
