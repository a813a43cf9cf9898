"""`mcta demo` and `mcta airflow`."""

import os
import shlex
import shutil
import sys
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcta_tasks.cli import lists
from mcta_tasks.cli.options import Sets, settings_from, today

if TYPE_CHECKING:
    from mcta_tasks.settings import Settings

app = typer.Typer()

LISTENER = "listener-001"
SHOWN = {"for_you": 5, "discover": 5, "new_artists": 3, "new_releases": 3, "mix_1": 3}
# The settings that would lead a command away from the demo's home.
ELSEWHERE = ("serving.url", "store.url", "logs.path", "airflow.metadata_url", "airflow.database_connection")


@app.command(epilog="Example: mcta demo")
def demo(
    write: Annotated[
        str | None,
        typer.Option(metavar="PLACE", help="Only write the logs, to a folder or s3://…, replacing no file."),
    ] = None,
    sets: Sets = None,
) -> None:
    """Take made-up logs through the real DAG, to lists on screen."""
    from rich.console import Console

    from mcta_tasks.demo.tour import place_demo_logs, run_demo

    settings = settings_from(sets)
    if write:
        print(
            f"Wrote {place_demo_logs(write, today())} new files under {write}: logs/, tracks.csv, posts.csv."
        )
        return
    home, console = settings.home / "demo", Console(stderr=True, highlight=False)
    with console.status("Running the daily DAG on made-up logs, which takes about a minute"):
        for stage in run_demo(home, today()):
            console.print(f"[green]done[/]  {stage}")
    print()
    for name, n in SHOWN.items():
        lists.recommend(LISTENER, name, n=n, sets=[f"home={home}", "serving.url=none"])
    _say_what_next(settings, home)


def _say_what_next(settings: Settings, home: Path) -> None:
    # `uv run` puts the command on PATH only while it runs.
    on_path = shutil.which("mcta") and "UV_RUN_RECURSION_DEPTH" not in os.environ
    mcta = "mcta" if on_path else _short(Path(sys.executable).with_name("mcta"))
    there = f"--set home={_short(home)}"
    there += "".join(f" --set {name}=none" for name in ELSEWHERE if attrgetter(name)(settings))
    print("The demo has a home of its own, so its lists never mix with yours. Next:\n")
    for purpose, command in {
        "Another listener": f"recommend listener-042 --list discover {there}",
        "Their tastes": f"explain {LISTENER} {there}",
        "The pages and the API": f"serve {there}",
        "This run in Airflow": f"airflow {there}",
        "Your own logs": "run LOGS",
    }.items():
        print(f"  {purpose:<23}{mcta} {command}")


def _short(path: Path) -> str:
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


@app.command(
    epilog="Example: mcta airflow --port 8081 --set logs.path=logs/\n\n"
    "Example: mcta airflow dags list-runs mcta_daily",
    context_settings={"allow_interspersed_args": False},
)
def airflow(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[COMMAND]...", help="An airflow command to run instead.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port of the web UI.")] = 8080,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 in a container.")] = "127.0.0.1",
    sets: Sets = None,
) -> None:
    """Run Airflow with the DAGs and the pages, until Ctrl-C."""
    from mcta_tasks.demo import local_airflow as local

    settings = settings_from(sets)
    # Each of Airflow's processes reads the settings anew.
    for name, _, value in (text.partition("=") for text in sets or ()):
        os.environ[f"MCTA_{name.strip().replace('.', '_').upper()}"] = value.strip()
    if arguments:
        os.execve(
            sys.executable,
            [*local.AIRFLOW, *arguments],
            local.airflow_environment(settings, os.environ, host, port),
        )

    # Output that is not a terminal is somebody's log.
    password, file = local.new_password(settings), local.password_file(settings)
    shown = f"{password}, which is kept in" if password and sys.stdout.isatty() else "in"
    typer.echo(f"Starting Airflow. Log in as {local.USER} with the password {shown} {file}")
    ready = f"Airflow is at http://{host}:{port}, with its logs in {file.parent / 'logs'}. Ctrl-C stops it."
    try:
        local.serve(settings, host, port, lambda: typer.echo(ready))
    except KeyboardInterrupt:
        typer.echo("Airflow has stopped.")
