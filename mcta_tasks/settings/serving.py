from pydantic import Field, SecretStr

from mcta_tasks.settings.section import Section


class Serving(Section):
    """The serving database and the HTTP server."""

    url: SecretStr | None = None
    """`postgresql://…` or `sqlite:///…`. By default, `serving.db` in the home folder."""
    host: str = "127.0.0.1"
    """The address that `mcta serve` listens on. Any but a loopback address needs a token."""
    port: int = Field(8000, ge=1, le=65535)
    """The port that it listens on."""
    token: SecretStr | None = Field(None, min_length=16)
    """A secret of 16 characters or more that every request but `/health` must carry."""


class Artists(Section):
    """Similar artists."""

    neighbours: int = Field(20, ge=1, le=100)
    """Nearest artists published for each artist."""
    tracks: int = Field(5, ge=1, le=100)
    """Tracks shown for each of them."""
