"""Making a run's steps. Music that was withdrawn must not wait for the logs to be mended."""

from contextlib import suppress

from mcta_tasks.engine.run import Run
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.gates.judge import build


def build_or_settle(run: Run, *steps: str) -> None:
    try:
        build(run, *steps)
    except GateFailed:
        from mcta_tasks.operations.tracks_gate import describe_tracks, settle_rights  # slow to import
        from mcta_tasks.serving.database import Database

        with suppress(MctaError):
            settle_rights(Database(run.settings.database_url), run, describe_tracks(run))
        raise
