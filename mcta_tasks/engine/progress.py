"""Progress bars on a terminal. Elsewhere, nothing is shown."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_shown: list[Progress] = []


@contextmanager
def progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        _shown.append(bars)
        try:
            yield
        finally:
            _shown.pop()


def counted[T](title: str, total: int, results: Iterable[T]) -> Iterator[T]:
    if not _shown:
        yield from results
        return
    bars = _shown[-1]
    task = bars.add_task(title, total=total)
    for result in results:
        bars.advance(task)
        yield result
    bars.remove_task(task)
