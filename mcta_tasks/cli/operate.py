"""Commands that delete: listeners, and what is old."""

from dataclasses import asdict
from typing import Annotated

import typer

from mcta_tasks.cli.options import Json, Sets, id_argument, print_json, settings_from

app = typer.Typer()


@app.command(epilog="Example: mcta forget listener-017")
def forget(
    users: Annotated[list[str], id_argument("USER...", "Ids of listeners, as in the logs.")],
    sets: Sets = None,
) -> None:
    """Erase listeners from all versions and outputs, for good."""
    from mcta_tasks.operations import erasure

    found, given = erasure.forget(settings_from(sets), users), len(set(users))
    print(f"Forgot {given:,} listener{'s' * (given != 1)}. Your source logs are not changed.")
    if found < given:
        print(
            f"No version had lists for {given - found:,} of them: forgotten before, not yet run, or misspelt."
        )


@app.command(epilog="Example: mcta prune --set store.keep_days=1")
def prune(as_json: Json = False, sets: Sets = None) -> None:
    """Delete old versions and outputs. It also applies the erasures again. Every run does both."""
    from mcta_tasks.operations import erasure, pruning

    settings = settings_from(sets)
    erasure.enforce(settings)
    pruned = pruning.prune(settings)
    if as_json:
        print_json(asdict(pruned))
    else:
        print(
            f"Versions deleted: {len(pruned.versions)}. Files: {pruned.files:,} ({pruned.bytes >> 20:,} MB)."
        )
