"""EUE: what similar listeners play in the mood of the listener's latest post."""

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from mcta_tasks.evaluation.past import CannotRun, Past, Scorer, midnight
from mcta_tasks.evaluation.rivals.collaborative import similar_listeners
from mcta_tasks.logs.posts import read_posts
from mcta_tasks.settings import Settings

SHORTLY_BEFORE = "3h"
NEUTRAL = 0.05  # VADER's own bound between neutral and positive or negative.


def eue(past: Past, settings: Settings) -> Scorer:
    posts = _emotions(past, settings)
    linked = past.plays.join_asof(
        posts, on="timestamp", by="user", tolerance=SHORTLY_BEFORE, check_sortedness=False
    ).drop_nulls()
    if linked.is_empty():
        raise CannotRun(f"It needs posts in the {SHORTLY_BEFORE} before a play, and the posts file has none.")
    (listeners, tracks), emotions = past.known.shape, posts["emotion"].n_unique()
    user, track, emotion = (linked[name].to_numpy().astype(int) for name in ("user", "track", "emotion"))
    shape = (listeners * emotions, tracks)
    links = csr_matrix((np.ones(len(user)), (user * emotions + emotion, track)), shape=shape).log1p()
    neighbours = similar_listeners(links.reshape(listeners, -1).tocsr(), with_self=True)
    latest = posts.unique("user", keep="last")
    current = np.full(listeners, -1)
    current[latest["user"].to_numpy()] = latest["emotion"].to_numpy()

    def score(users: np.ndarray) -> np.ndarray:
        near, mood = neighbours(users).tocoo(), current[users]
        cells = near.row, near.col * emotions + mood[near.row].clip(0)
        in_mood = csr_matrix((near.data, cells), shape=(len(users), shape[0]))
        return np.where(mood[:, None] < 0, -np.inf, (in_mood @ links).toarray())

    return score


def _emotions(past: Past, settings: Settings) -> pl.DataFrame:
    """user, timestamp and a number for the emotion of each earlier post, in order of time."""
    if settings.evaluation.posts is None:
        raise CannotRun("It needs --posts, a file with user_id, timestamp, and emotion or text.")
    posts = read_posts(settings.evaluation.posts, settings.logs).join(past.listeners, on="user_id")
    posts = posts.filter(pl.col("timestamp") < midnight(past.as_of))
    texts = posts.filter(pl.col("emotion").is_null())["text"].drop_nulls().unique()
    read = pl.col("text").replace_strict(texts, _sentiments(texts), default=None, return_dtype=pl.String)
    emotion = pl.coalesce("emotion", read).rank("dense") - 1
    return posts.select("user", "timestamp", emotion).drop_nulls().sort("timestamp", "user", "emotion")


def _sentiments(texts: pl.Series) -> list[str]:
    if texts.is_empty():
        return []
    try:
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
    except ImportError:
        raise CannotRun("It needs vaderSentiment to read posts' texts: install the `rivals` extra.") from None
    reader = SentimentIntensityAnalyzer()
    tones = (reader.polarity_scores(text)["compound"] for text in texts)
    return ["neutral" if abs(tone) < NEUTRAL else "positive" if tone > 0 else "negative" for tone in tones]
