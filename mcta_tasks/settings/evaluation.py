from mcta_tasks.settings.section import Section


class Evaluation(Section):
    """`mcta evaluate`, `mcta tune` and the rival models."""

    posts: str | None = None
    """The posts file that the `eue` rival needs."""
