"""The command that reads an experiment."""

from typing import Annotated

import typer

from mcta_tasks.cli.options import Json, Sets, print_json, print_table, settings_from, today

app = typer.Typer()


@app.command(epilog="Example: mcta experiment --json")
def experiment(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="By default, the one that was served last.")
    ] = None,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Compare each arm of an experiment with control."""
    from mcta_tasks.operations.experiments.read_out import HEADINGS, cells_of, rows_of, sentences_of
    from mcta_tasks.operations.experiments.readings import read_experiment

    reading = read_experiment(settings_from(sets), today(), name)
    if as_json:
        print_json([row._asdict() for row in rows_of(reading)])
        return
    print(*sentences_of(reading), sep="\n")
    if reading.days:
        print_table(HEADINGS, map(cells_of, rows_of(reading)))
