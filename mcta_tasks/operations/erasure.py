"""Forgetting listeners."""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress

from mcta_tasks.engine.erasures import digest_of, forgotten, keys_in, load_erasures, record, sweep
from mcta_tasks.engine.forgetting import carry_over
from mcta_tasks.engine.saved_runs import load
from mcta_tasks.errors import Damaged, NoSuchRun
from mcta_tasks.ids import clean_id
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.takedowns import erase, erasure_digests, has_listener
from mcta_tasks.serving.versions import current_version
from mcta_tasks.settings import Settings
from mcta_tasks.steps import STEPS
from mcta_tasks.store import open_place


def forget(settings: Settings, user_ids: Iterable[str]) -> int:
    """Erase these listeners for good, and say how many of them some version had."""
    key = min(keys_in(load_erasures(settings).digests), default=secrets.token_hex(16))
    db, store = Database(settings.database_url), open_place(settings.store_url)
    users = set(map(clean_id, user_ids))
    # The logs' 7.0 was read as 7, unless they have other fractions.
    users |= {user[:-2] for user in users if re.fullmatch(r"\d+\.0", user) and not has_listener(db, user)}
    erasures = record(store, {digest_of(key, user) for user in users})
    found = erase(db, erasures.digests, forgotten)
    try:
        with suppress(NoSuchRun, Damaged):  # the next run then starts from nothing
            version = current_version(db)
            run = load(STEPS, settings, version.report.get("run", "none") if version else "none")
            if run.erasures != erasures.key:
                carry_over(run, erasures)
    finally:
        sweep(store)
    return found


def enforce(settings: Settings) -> None:
    """Finish an erasure that was cut short, or that restoring the database or the store has undone."""
    if digests := load_erasures(settings).digests:
        if digests - erasure_digests(db := Database(settings.database_url)):
            erase(db, digests, forgotten)
        sweep(open_place(settings.store_url))
