from pydantic import SecretStr

from mcta_tasks.settings.section import Section


class Serving(Section):
    """The serving database and the HTTP server."""

    url: SecretStr | None = None
    """`postgresql://…` or `sqlite:///…`. By default, `serving.db` in the home folder."""


class Artists(Section):
    """Similar artists."""

    neighbours: int = 20
    """Nearest artists published for each artist."""
    tracks: int = 5
    """Tracks shown for each of them."""
