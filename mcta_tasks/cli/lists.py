"""Commands that read the published lists."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcta_tasks.cli.options import (
    Json,
    Sets,
    User,
    day_option,
    id_argument,
    print_json,
    print_table,
    printable,
    settings_from,
)
from mcta_tasks.ids import clean_id

if TYPE_CHECKING:
    from mcta_tasks.serving.database import Database
    from mcta_tasks.serving.neighbours import SimilarArtists
    from mcta_tasks.serving.reading import Listing, Reader

app = typer.Typer()

Count = Annotated[int, typer.Option("-n", min=1, max=1000, metavar="N", help="How many, at most.")]
Day = Annotated[date | None, day_option("--as-of", "Read this day's lists instead of the current ones.")]

Country = Annotated[str | None, typer.Option(metavar="CODE", help="Only tracks that may be played there.")]
Explicit = Annotated[bool, typer.Option("--explicit/--no-explicit", help="Whether to allow explicit tracks.")]


def database(sets: list[str] | None) -> Database:
    from mcta_tasks.serving.database import Database

    return Database(settings_from(sets).database_url)


@contextmanager
def _reader(sets: list[str] | None) -> Iterator[Reader]:
    from mcta_tasks.serving.reading import Reader

    with closing(Reader(database(sets))) as reader:
        yield reader


@app.command(epilog="Example: mcta recommend u42 --list discover -n 20")
def recommend(
    user: User,
    name: Annotated[
        str,
        typer.Option("--list", metavar="NAME", help="for_you, discover, new_artists, new_releases, mix_1…"),
    ] = "for_you",
    n: Count = 10,
    as_of: Day = None,
    country: Country = None,
    explicit: Explicit = True,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Show one of a listener's lists. An unknown listener gets the trending list."""
    from mcta_tasks.serving.choosing import audience_of
    from mcta_tasks.serving.reading import ListRequest

    with _reader(sets) as reader:
        listing = reader.recommend(ListRequest(user, name, as_of, n, audience_of(country, explicit)))
    _show(listing, "trending" if listing.fallback else f"{name} for {user}", as_json)


def _repeated(flag: str, metavar: str, about: str) -> Any:
    return typer.Option(flag, metavar=metavar, parser=clean_id, help=f"{about} Repeat it for more.")


@app.command(epilog='Example: mcta radio t1 t2 --user u42, or mcta radio --artist "the cure" --artist blur')
def radio(
    tracks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TRACK]...", parser=clean_id, help="Just played, the oldest first."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", parser=clean_id, help="Whose tastes count.")
    ] = None,
    skipped: Annotated[list[str] | None, _repeated("--skipped", "TRACK", "Just skipped.")] = None,
    artists: Annotated[list[str] | None, _repeated("--artist", "NAME", "An artist to start from.")] = None,
    exclude: Annotated[list[str] | None, _repeated("--exclude", "TRACK", "Never this track.")] = None,
    exclude_artists: Annotated[
        list[str] | None, _repeated("--exclude-artist", "NAME", "Never this artist.")
    ] = None,
    artist_cap: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="In any ten in a row. By default, the lists' own.")
    ] = None,
    n: Count = 10,
    country: Country = None,
    explicit: Explicit = True,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Show what to play next. It starts from tracks, artists or a listener."""
    from mcta_tasks.serving.choosing import audience_of
    from mcta_tasks.serving.radio import RadioRequest, up_next

    request = RadioRequest(
        user_id=user,
        tracks=tracks or (),
        skipped=skipped or (),
        artists=artists or (),
        exclude=exclude or (),
        exclude_artists=exclude_artists or (),
        artist_cap=artist_cap,
        n=n,
        audience=audience_of(country, explicit),
    )
    with _reader(sets) as reader:
        _show(up_next(reader, request), "Up next", as_json)


def _show(listing: Listing, heading: str, as_json: bool) -> None:
    if listing.note:
        typer.echo(printable(listing.note), err=as_json)
    if as_json:
        print_json(listing.items)
    elif listing.items:
        rows = (
            (i["rank"], i["track_id"], i["title"], i["artist"], f"{i['score']:.3g}", i["reason"])
            for i in listing.items
        )
        print_table(
            ["#", "Track", "Title", "Artist", "Score", "Reason"], rows, f"{heading}, as of {listing.as_of}"
        )


@app.command(epilog='Example: mcta similar "ac/dc" -n 3')
def similar(
    artist: Annotated[str, id_argument("ARTIST", "A name, in any letter case.")],
    logs: Annotated[str | None, typer.Option(metavar="FILE", help="Work from this log or matrix.")] = None,
    n: Count = 10,
    country: Country = None,
    explicit: Explicit = True,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Show an artist's nearest artists. They come from the current version, or straight from a file."""
    from mcta_tasks.serving.choosing import audience_of
    from mcta_tasks.serving.neighbours import nearest_artists

    if logs:
        found = _similar_in_file(artist, logs, n, sets)
    else:
        with _reader(sets) as reader:
            found = nearest_artists(reader.snapshot(), artist, n, audience_of(country, explicit))
    if as_json:
        print_json(asdict(found)["items"])
        return
    rows = (
        (rank, near.artist, f"{near.cosine:.6f}", ", ".join(t.title or t.track_id for t in near.tracks))
        for rank, near in enumerate(found.items, 1)
    )
    columns = ["#", "Artist", "Cosine", "Tracks"][: 3 if logs else 4]
    print_table(columns, (row[: len(columns)] for row in rows), f"Nearest to {found.artist}")


def _similar_in_file(artist: str, logs: str, n: int, sets: list[str] | None) -> SimilarArtists:
    from mcta_tasks.logs.artists import read_artist_listeners
    from mcta_tasks.model.artists import similar_artists
    from mcta_tasks.serving.neighbours import Neighbour, SimilarArtists, find_artist

    listeners = read_artist_listeners(logs, settings_from(sets).logs).rename({"user_id": "user"})
    table = similar_artists(listeners, n)
    artist = find_artist(artist, table["artist"].unique().to_list())
    nearest = table.filter(artist=artist).select("neighbour", "cosine")
    return SimilarArtists(artist, [Neighbour(name, cosine, []) for name, cosine in nearest.rows()])


@app.command(epilog="Example: mcta export lists.parquet --list discover")
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A name that ends in .parquet or .csv.")],
    name: Annotated[str | None, typer.Option("--list", metavar="NAME", help="Only this list.")] = None,
    as_of: Day = None,
    country: Country = None,
    explicit: Explicit = True,
    sets: Sets = None,
) -> None:
    """Write every listener's lists to a file, a row for each track."""
    from mcta_tasks.serving.choosing import audience_of
    from mcta_tasks.serving.frames import export_lists

    rows = export_lists(database(sets), file, as_of, name, audience_of(country, explicit))
    print(f"Wrote {rows:,} rows to {file}.")


@app.command(epilog="Example: mcta serve --port 8000")
def serve(
    port: Annotated[int | None, typer.Option(metavar="N", help="8000 unless serving.port is set.")] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Needs a token unless loopback.")
    ] = None,
    workers: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Processes, up to one a core.")
    ] = 1,
    sets: Sets = None,
) -> None:
    """Serve the HTTP API and the pages."""
    from mcta_tasks.settings import load_settings
    from mcta_tasks.web.server import run_server

    run_server(load_settings(sets or (), {"serving.port": port, "serving.host": host}), workers)
