"""The Radio page. Its address holds the whole session, as a request to the API would."""

from urllib.parse import urlencode

from pydantic import BaseModel, Field

from mcta_tasks.serving import search
from mcta_tasks.serving.choosing import ANYONE, picks_in
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.reading import Reader
from mcta_tasks.web.parameters import MAX_PICKED, MAX_PLAYED, Name
from mcta_tasks.web.rendering import Content

MATCHES = 8


class RadioQuery(BaseModel):
    find: Name = ""
    user_id: Name = ""
    artists: list[Name] = Field([], max_length=MAX_PICKED)
    tracks: list[Name] = Field([], max_length=MAX_PLAYED)
    skipped: list[Name] = Field([], max_length=MAX_PLAYED)

    def link(self, field: str, value: str) -> str:
        """This session, with one more in a field."""
        session = self.model_dump(exclude={"find"}, exclude_defaults=True)
        session[field] = [*session.get(field, []), value][-MAX_PLAYED:]
        return f"radio?{urlencode(session, doseq=True)}"


def radio_page(query: RadioQuery, reader: Reader) -> Content:
    served = reader.snapshot()
    content: Content = {"served": served, "query": query}
    if query.find:
        tracks = search.tracks_like(served, query.find, MATCHES)
        return content | {"artists": search.artists_like(served, query.find, MATCHES), "matches": tracks}
    if not (query.user_id or query.artists or query.tracks):
        trending = [recording for recording, *_ in picks_in(served, served.trending, ANYONE, MATCHES)]
        artists = dict.fromkeys(recording.performer for recording in trending if recording.performer)
        return content | {"artists": list(artists), "matches": trending}
    return content | {
        "listing": up_next(reader, RadioRequest(query.user_id, query.tracks, query.skipped, query.artists)),
        "played": served.find_all(query.tracks)[::-1],
        "skipped": served.find_all(query.skipped)[::-1],
    }
