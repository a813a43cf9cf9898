from pydantic import Field

from mcta_tasks.settings.section import Section


class Logs(Section):
    """Where the logs are and how to read them."""

    path: str | None = None
    """The logs that the DAG reads: a file, a folder or `s3://bucket/prefix`."""
    tracks: str | None = None
    """The tracks file, with titles, artists, labels and availability."""
    full_share: float = Field(0.9, gt=0, le=1)
    """A play is full from this share of the track; a shorter one is a skip."""
    full_seconds: float = Field(30, ge=0)
    """Where the track's length is unknown, a play is full from this many seconds."""
