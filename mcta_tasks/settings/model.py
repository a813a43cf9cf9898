from typing import Literal

from pydantic import Field

from mcta_tasks.settings.section import Section


class Score(Section):
    """How much a listener cares for a track."""

    window_days: int = Field(365, ge=1, le=3650)
    """Events older than this do not count, except the state of a like or a dislike."""
    like: float = Field(0.5, ge=0)
    """Weight of likes."""
    download: float = Field(0.3, ge=0)
    """Weight of downloads."""
    play: float = Field(0.2, ge=0)
    """Weight of full plays."""
    skip: float = Field(0.5, ge=0)
    """Full plays of a track that one skip of it cancels."""
    screen_accounts: bool = True
    """Keep new accounts, and those that play around the clock, out of all that other listeners see."""


class Embedding(Section):
    """The tracks' vectors."""

    method: Literal["word2vec", "fasttext", "glove"] = "word2vec"
    """How the vectors are learnt."""
    size: int = Field(64, ge=2, le=1024)
    """Dimensions."""
    window: int = Field(10, ge=1)
    """Plays on either side that count as context."""
    min_count: int = Field(5, ge=1)
    """Plays that a track needs for a vector. A small log gets by with 2."""
    max_tracks: int = Field(100_000, ge=2)
    """Only this many of the most played tracks get a vector, and so join points. All can be recommended."""
    passes: int | None = Field(None, ge=1)
    """Passes over the sessions. By default, enough to see each track `sightings` times."""
    sightings: int = Field(120, ge=1)
    """Times that training sees the average track. It sets the passes, and the sample of a large log."""
    most_alike: int | None = Field(None, ge=1)
    """While the average track has more near twins than this, train again on three times the sample."""
    rate: float = Field(0.1, gt=0)
    """Learning rate at the start."""
    centre: bool = True
    """Subtract the mean vector."""
    weekly: bool = True
    """Train as of the latest Monday and fold newer tracks in."""
    seed: int = Field(1, ge=0)
    """Seed of the sessions' order and the first vectors."""


class Cluster(Section):
    """A listener's interest points, which the cascade needs. Of these, tastes go by `decay` alone."""

    threshold: float = Field(0.75, gt=0, lt=1)
    """Tracks more similar than this share a point."""
    similarity: Literal["mix", "cosine", "pearson"] = "mix"
    """`mix` is cosine between well-known tracks, and Pearson on bits otherwise."""
    known_listeners: int = Field(5, ge=0)
    """Listeners that make a track well known (the paper's TU)."""
    cut: float = 0.0
    """Components above this become 1 for Pearson."""
    min_tracks: int = Field(2, ge=1)
    """Tracks that a point needs."""
    seeds: Literal["every", "uncovered"] = "uncovered"
    """Which tracks start a point: every one, or, best first, those in no point yet."""
    max_tracks: int = Field(1000, ge=1)
    """A listener's latest tracks that are clustered."""
    decay: float = Field(0.001, ge=0)
    """How fast points fade (the paper's λ). 0 turns fading off."""


class Merge(Section):
    """Points shared between listeners."""

    threshold: float = Field(0.86, gt=0, lt=1)
    """Points with centres more similar than this merge."""
    min_listeners: int = Field(2, ge=1)
    """Listeners that a merged point needs."""
    exact: bool = False
    """Merge all listeners' points, not a large log's sample, and always find the very nearest one."""


class Ranker(Section):
    """What orders the candidates."""

    method: Literal["learned", "blend", "cascade"] = "learned"
    """LightGBM, a fixed blend of the same sources, or the paper's formula alone."""
    without: list[str] = []
    """Sources of candidates to leave out, such as `together`, to measure what each adds."""
    label_days: int = Field(1, ge=1)
    """Days of listening that each training date predicts."""
    dates: int = Field(56, ge=1, le=3650)
    """Training dates, at most. Fewer are used once they hold enough listeners."""
    trees: int = Field(60, ge=1)
    """Trees in each of the two rankers."""


class Lists(Section):
    """The lists and their rules."""

    length: int = Field(50, ge=1, le=1000)
    """Tracks in `for_you` and `discover`."""
    mixes: int = Field(6, ge=0, le=20)
    """Mixes for each listener, at most."""
    mix_length: int = Field(25, ge=1, le=1000)
    """Tracks in a mix."""
    artist_cap: int = Field(3, ge=0)
    """Tracks by one artist in any ten in a row, of all lists but `for_you`. 0 is no cap."""
    for_you_artist_cap: int = Field(3, ge=0)
    """The same for `for_you`."""
    new_artists: int = Field(3, ge=0, le=10)
    """Tracks of every ten in `discover` that come from `new_artists`."""
    rest_after: int = Field(3, ge=0, le=28)
    """Days on which a new track is shown and not played before it rests. 0 turns rotation off."""
    drop_rejected: bool = True
    """Leave out tracks that the listener unliked or disliked, and artists whom they keep disliking."""
    drop_unavailable: bool = True
    """Leave out tracks that the tracks file marks as unavailable."""
    without_labels: list[str] = []
    """Labels whose tracks no list holds, such as `["sleep", "christmas"]`."""
    discover_unplayed_ever: bool = True
    """`discover` has nothing that the listener ever played. If false, nothing played in the window."""
