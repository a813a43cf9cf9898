"""Commands that see and change what is served."""

from typing import Annotated

import typer

from mcta_tasks.cli.lists import database
from mcta_tasks.cli.options import Json, Sets, id_argument, print_json, print_table, printable

app = typer.Typer()

FAILURES_SHOWN = 3
TrackIds = Annotated[list[str], id_argument("TRACK...", "Ids of tracks, as in the lists.")]


@app.command(epilog="Example: mcta versions --json")
def versions(as_json: Json = False, sets: Sets = None) -> None:
    """List the versions, and the runs that failed."""
    from mcta_tasks.serving.database import NothingPublished
    from mcta_tasks.serving.history import list_failures
    from mcta_tasks.serving.versions import is_on_hold, list_versions

    db = database(sets)
    found = list_versions(db)
    if as_json:
        fields = ("as_of", "current", "state", "why", "listeners", "lists", "run", "settings")
        print_json(
            [
                {
                    "version": v.number,
                    **{name: getattr(v, name) for name in fields},
                    "made_at": v.made_at.isoformat(),
                }
                for v in found
            ]
        )
    elif found:
        rows = (
            (v.number, v.as_of, v.status, f"{v.listeners:,}", f"{v.made_at:%Y-%m-%d %H:%M}", v.why)
            for v in found
        )
        print_table(["Version", "As of", "State", "Listeners", "Made (UTC)", "Note"], rows)
    else:
        print(NothingPublished())
    for failure in list_failures(db, FAILURES_SHOWN):
        typer.echo(printable(f"{failure} failed. {failure.message}"), err=as_json)
    if is_on_hold(db):
        typer.echo("A hold is on: nothing newer goes live until `mcta promote`.", err=as_json)


@app.command(epilog="Example: mcta rollback --hold")
def rollback(
    hold: Annotated[bool, typer.Option("--hold", help="Let nothing go live until `mcta promote`.")] = False,
    sets: Sets = None,
) -> None:
    """Serve the version that was current before this one."""
    from mcta_tasks.serving import versions

    print(versions.rollback(database(sets), hold).why)
    if hold:
        print("Nothing newer goes live until `mcta promote`.")


@app.command(epilog="Example: mcta promote")
def promote(
    version: Annotated[
        int | None,
        typer.Argument(min=1, max=2**31, metavar="[VERSION]", help="By default the newest held one."),
    ] = None,
    sets: Sets = None,
) -> None:
    """Serve a held or rolled-back version, and lift any hold."""
    from mcta_tasks.serving import versions

    print(versions.promote(database(sets), version).why)


@app.command(epilog="Example: mcta block t1001 t1002")
def block(tracks: TrackIds, sets: Sets = None) -> None:
    """Take tracks out of every list, now and later."""
    from mcta_tasks.serving import takedowns

    db = database(sets)
    changed = takedowns.block(db, tracks)
    for track in tracks:
        unknown = (
            "" if takedowns.is_known(db, track) else " No version has this id: check that it is not a title."
        )
        print(
            printable(f"Blocked {track}." if track in changed else f"{track} was blocked already.") + unknown
        )


@app.command(epilog="Example: mcta unblock t1001")
def unblock(tracks: TrackIds, sets: Sets = None) -> None:
    """Let blocked tracks back into the lists."""
    from mcta_tasks.serving import takedowns

    changed = takedowns.unblock(database(sets), tracks)
    for track in tracks:
        print(printable(f"Unblocked {track}." if track in changed else f"{track} was not blocked."))
