"""mcta: daily music recommendations from listening logs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcta_tasks.recommender import Recommender

__all__ = ["Recommender"]


def __getattr__(name: str) -> Any:
    """Airflow imports this package without the libraries that `Recommender` needs."""
    if name not in __all__:
        raise AttributeError(name)
    from mcta_tasks.recommender import Recommender

    return Recommender
