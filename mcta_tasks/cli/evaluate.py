"""`mcta evaluate` and `mcta tune`."""

import sys
from datetime import date
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcta_tasks.cli.options import (
    Json,
    Logs,
    Sets,
    Tracks,
    day_option,
    print_json,
    print_table,
    printable,
    settings_from,
    today,
)
from mcta_tasks.errors import MctaError

if TYPE_CHECKING:
    from mcta_tasks.settings import Settings

app = typer.Typer()

IMAGES = (".png", ".svg", ".pdf")
Days = Annotated[int | None, typer.Option(metavar="N", help="Later days to score on.  [default: 14]")]
Daily = Annotated[
    bool | None, typer.Option(help="Make lists for each of the days, and score each on its own.")
]
Dates = Annotated[
    list[date] | None,
    day_option("--as-of", "Repeat it to average several dates. By default, the last that leaves --days."),
]
Models = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="all, or some of: default, mcta, mcta_paper, als, item_knn, history, trending, popular, cf, "
        "mts, eue, sequential_rules, session_knn. By default all but the slow mcta_paper and mts.",
    ),
]
Ablate = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[MODEL:]SETTING[=A,B]",
        help="Score each value of a setting. These have values of their own, and all runs them all: "
        "embedding.size, embedding.method, cluster.threshold, cluster.similarity, cluster.decay, "
        "ranker.without, lists.artist_cap.",
    ),
]


@app.command(epilog="Example: mcta evaluate logs/ --tracks tracks.csv --daily --models default,als,history")
def evaluate(
    logs: Logs = None,
    tracks: Tracks = None,
    posts: Annotated[str | None, typer.Option(metavar="FILE", help="Listeners' posts, for eue.")] = None,
    as_of: Dates = None,
    days: Days = None,
    daily: Daily = None,
    models: Models = None,
    ablate: Ablate = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the NDCG plot as an image.")] = None,
    json: Json = False,
    sets: Sets = None,
) -> None:
    """Score the lists and their rivals on unseen days. It also writes a report."""
    from mcta_tasks.engine.progress import progress_bars
    from mcta_tasks.evaluation import bench, plots, report, summary
    from mcta_tasks.store import open_place

    if plot and (plot.suffix.lower() not in IMAGES or not plot.parent.is_dir()):
        raise MctaError(f"--plot {plot} must be in a folder that exists, and end in {', '.join(IMAGES)}.")
    settings = _settings(sets, logs, tracks, days=days, daily=daily, posts=posts)
    with progress_bars():
        evaluation = bench.evaluate(settings, today(), models, ablate or [], as_of or [], _say)

    if json:
        print_json(summary.json_rows(evaluation))
    for table in [] if json else summary.terminal_tables(evaluation, get_terminal_size((200, 0)).columns):
        print_table(table.columns, table.rows, table.title)
    for sentence in summary.notes(evaluation):
        _say(sentence, aside=json)
    _say(f"Report: {report.write_report(evaluation, open_place(settings.store_url))}", aside=json)
    if plot:
        plots.save_plot(evaluation.scores, plot)


@app.command(epilog="Example: mcta tune logs/ --tracks tracks.csv --minutes 30")
def tune(
    logs: Logs = None,
    tracks: Tracks = None,
    minutes: Annotated[float, typer.Option(min=0, metavar="N", help="Start no new trial after this.")] = 10,
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Stop after this many trials.")] = 100,
    model: Annotated[str, typer.Option(metavar="NAME", help="Or mcta, or a rival such as als.")] = "default",
    as_of: Annotated[date | None, day_option("--as-of", "The first day that the search never sees.")] = None,
    days: Days = None,
    daily: Daily = True,
    json: Json = False,
    sets: Sets = None,
) -> None:
    """Search for better settings. Their gain is measured on later days, which the search never sees."""
    from mcta_tasks.engine.progress import progress_bars
    from mcta_tasks.evaluation import tuning
    from mcta_tasks.evaluation.bench import Bench

    settings = _settings(sets, logs, tracks, days=days, daily=daily)
    current = tuning.tunable(model, settings)
    with progress_bars():
        bench = Bench(settings, today(), _say)
        tuned = tuning.tune(bench, current, as_of or bench.last_date, minutes, trials)
    if json:
        print_json(tuned.as_json())
    else:
        print(tuned.as_toml())


def _settings(sets: list[str] | None, logs: str | None, tracks: str | None, **options: Any) -> Settings:
    given = {f"evaluation.{name}": value for name, value in options.items() if value is not None}
    return settings_from(sets, logs, tracks).changed(given)


def _say(text: str, aside: bool = True) -> None:
    print(printable(text), file=sys.stderr if aside else sys.stdout)
