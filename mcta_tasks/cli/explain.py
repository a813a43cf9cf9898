"""The command that says where a listener's lists come from."""

from typing import Annotated, Any

import typer

from mcta_tasks.cli.options import (
    Json,
    Sets,
    User,
    id_argument,
    print_json,
    print_table,
    printable,
    settings_from,
)

app = typer.Typer()
SHOWN_POINTS = 12


@app.command(epilog="Example: mcta explain u42 t1007")
def explain(
    user: User,
    track: Annotated[str | None, id_argument("[TRACK]", "A track's id.")] = None,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Show a listener's tastes, and the parts of a track's score."""
    from mcta_tasks.operations.explain import explain

    found = explain(settings_from(sets), user, track)
    if as_json:
        print_json(found)
        return
    _show_points(found["points"], f"Tastes of {user}, as of {found['as_of']}")
    if track is not None:
        _show_track(found["track"])


def _show_points(points: list[dict[str, Any]], title: str) -> None:
    if not points:
        print("This listener has no taste yet: no two of their tracks are similar enough.")
        return
    rows = (
        (
            p["name"],
            p["tracks"],
            f"{p['idle_days']:.0f}",
            *(_percent(p[share]) for share in ("kept", "strength")),
        )
        for p in points[:SHOWN_POINTS]
    )
    print_table(["Taste", "Tracks", "Idle days", "Left", "Strength"], rows, title)
    if len(points) > SHOWN_POINTS:
        print(f"{len(points) - SHOWN_POINTS} weaker tastes are not shown; --json has them all.\n")


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "<1%"


def _show_track(track: dict[str, Any]) -> None:
    print(printable(" by ".join(filter(None, [track["title"] or track["track_id"], track["artist"]]))))
    places = [f"  {place['list']}, rank {place['rank']}: {place['reason']}" for place in track["lists"]]
    print(*map(printable, places or ["  It is in none of their lists."]), sep="\n")
    if track["parts"]:
        rows = ((name, f"{value:+.2f}") for name, value in track["parts"].items())
        print_table(["Part", "Value"], rows, f"Score {track['score']:.3g}")
    print(track["note"])
