"""The `mcta` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import sys
from typing import Annotated

import typer

from mcta_tasks.cli import airflow, evaluate, experiment, explain, lists, logs, operate, published, run
from mcta_tasks.engine.quick_import import own_this_process
from mcta_tasks.errors import MctaError

app = typer.Typer(
    help="Daily music recommendations from listening logs.",
    epilog="Example: mcta run logs/ --tracks tracks.csv",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (run, lists, explain, published, logs, evaluate, experiment, operate, airflow):
    app.add_typer(group.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mcta {version('mcta')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    own_this_process()
    try:
        app()
    except (MctaError, OSError) as error:
        sys.exit(f"mcta: {error}")
    finally:
        gc.freeze()  # or Python would spend half a second collecting garbage on its way out
