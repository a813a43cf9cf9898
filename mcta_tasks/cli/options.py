"""Options and output that several commands share."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcta_tasks.ids import clean_id

if TYPE_CHECKING:
    from mcta_tasks.settings import Settings


def day_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=date.fromisoformat, metavar="YYYY-MM-DD", help=help)


def id_argument(metavar: str, help: str) -> Any:
    return typer.Argument(parser=clean_id, metavar=metavar, help=help)


User = Annotated[str, id_argument("USER", "The listener's id.")]
Logs = Annotated[
    str | None,
    typer.Argument(metavar="[LOGS]", help="A file, a folder or s3://bucket/prefix. By default, logs.path."),
]
Tracks = Annotated[str | None, typer.Option(metavar="FILE", help="Titles, artists and labels.")]
AsOf = Annotated[date | None, day_option("--as-of", "Use the events before this day, 00:00 UTC.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="default or paper.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="SECTION.NAME=VALUE", help="Set a setting.")]


def settings_from(
    sets: list[str] | None, logs: str | None = None, tracks: str | None = None, preset: str | None = None
) -> Settings:
    from mcta_tasks.settings import load_settings

    return load_settings(sets or (), {"logs.path": logs, "logs.tracks": tracks, "preset": preset})


def today() -> date:
    return datetime.now(UTC).date()


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False, default=str))


def printable(value: Any) -> str:
    """Text from a log must not reach the terminal as control codes."""
    return "" if value is None else "".join(c if c.isprintable() else " " for c in str(value))


def print_table(columns: Sequence[str], rows: Iterable[Iterable[Any]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading = Text(printable(title), style="bold") if title else None
    table = Table(*columns, title=heading, title_justify="left", box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
