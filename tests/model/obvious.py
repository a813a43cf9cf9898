"""The method written the slow, obvious way, for the fast code to be held against."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np

DAY = 86_400
ORDER = ["play", "skip", "download", "undislike", "like", "unlike", "dislike"]


def cosine(a, b):
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths else 0.0


def pearson_on_bits(a, b):
    a, b = (a > 0).astype(float), (b > 0).astype(float)
    return cosine(a - a.mean(), b - b.mean())


def track_scores(events, window_days=365, skip=0):
    """From one listener's (age in seconds, event, track): each track's score, idle days and engagement."""
    events = sorted(events, key=lambda e: (-e[0], ORDER.index(e[1]), e[2]))
    plays, skips, downloads, state, touched = defaultdict(int), defaultdict(int), set(), {}, {}
    for age, event, track in events:
        touched[track] = age
        if age <= window_days * DAY:
            plays[track] += event == "play"
            skips[track] += event == "skip"
            downloads |= {track} if event == "download" else set()
        if event in ("like", "unlike", "dislike") or (event, state.get(track)) == ("undislike", "dislike"):
            state[track] = event
    likes = {track for track in state if state[track] == "like"}
    net = {track: max(0, plays[track] - skip * skips[track]) for track in touched}

    def share(part, whole):
        return part / whole if whole else 0

    return {
        track: {
            "score": 0.5 * share(track in likes, len(likes))
            + 0.3 * share(track in downloads, len(downloads))
            + 0.2 * share(net[track], sum(net.values()))
            - (state.get(track) in ("unlike", "dislike")),
            "idle": (touched[track] - events[-1][0]) / DAY,
            "engaged": track in likes or track in downloads or plays[track] > 1,
        }
        for track in touched
    }


def points_of(scores, vectors, listeners, threshold, similarity="mix", starters="every", decay=0.003):
    """Each point's tracks, with the track that started it and the logarithm of its score."""

    def similar(a, b):
        known = listeners[a] >= 5 and listeners[b] >= 5
        measure = cosine if similarity == "cosine" or (similarity == "mix" and known) else pearson_on_bits
        return measure(vectors[a], vectors[b]) > threshold

    positive = sorted(track for track in scores if scores[track]["score"] > 0)
    placed = [track for track in positive if vectors[track].any()]
    clusters = {}
    for seed in (
        placed
        if starters == "every"
        else sorted((t for t in scores if t in placed), key=lambda t: -np.float32(scores[t]["score"]))
    ):
        if starters != "every" and any(seed in members for members in clusters):
            continue
        members = frozenset(track for track in placed if track == seed or similar(seed, track))
        if len(members) >= 2:
            clusters.setdefault(members, seed)
    kept = {c: seed for c, seed in clusters.items() if any(scores[t]["engaged"] for t in c)} or clusters

    def log_score(members):
        share = len(members) / len(positive)
        score, idle = (np.mean([scores[track][name] for track in members]) for name in ("score", "idle"))
        return math.log(share * score) - decay / share * idle

    return {members: (seed, log_score(members)) for members, seed in kept.items()}


def centre(members, vectors):
    return vectors[sorted(members)].astype(float).mean(axis=0)


def merged_points(points, scores, vectors, threshold):
    """From each listener's points and scores: each merged point's centre and its tracks' quality."""
    left = [(user, members) for user in points for members in points[user]]
    left.sort(key=lambda point: (-len(point[1]), point[0], points[point[0]][point[1]][0]))
    centres = {members: centre(members, vectors) for _, members in left}
    merged = []
    while left:
        leader = centres[left[0][1]]
        group = [point for point in left if cosine(centres[point[1]], leader) > threshold]
        left = [point for point in left if point not in group]
        bringers = defaultdict(set)
        for user, members in group:
            for track in members:
                bringers[track].add(user)
        quality = {
            track: np.mean([scores[user][track]["score"] for user in users]) * math.log(len(users))
            for track, users in bringers.items()
        }
        if len({user for user, _ in group}) >= 2:
            merged.append((np.mean([centres[members] for _, members in group], axis=0), quality))
    return merged


def recommended(points, merged, vectors):
    """The logarithm of each reached track's score, for one listener."""
    best = {}
    for members, (_, log_score) in points.items() if merged else ():
        own = centre(members, vectors)
        nearest, quality = max(merged, key=lambda h: cosine(own, h[0]))
        for track in quality:
            if quality[track] > 0 and cosine(own, nearest) > 0:
                score = log_score + math.log(cosine(own, nearest) * quality[track])
                best[track] = max(score, best.get(track, -math.inf))
    return best


def sequence_of(plays):
    """From one listener's (age, track), oldest first: each track's SEQUENCE, and their MANNER."""
    track, day = [t for _, t in plays[::-1]], [(age - 1) // 86_400 for age, _ in plays[::-1]]
    visit, count = [sorted(set(day)).index(d) for d in day], len(plays)
    ago = {t: [n for n in range(count) if track[n] == t] for t in set(track)}
    visits = {t: sorted({visit[n] for n in ago[t]}) for t in ago}

    def lately(t, half_life):
        return sum(0.5 ** (n / half_life) for n in ago[t])

    def likeness(n):
        same = next((k for k in range(4) if n + k >= count or track[n + k] != track[k]), 4)
        return max(0, 2 * same - 1) * 0.5 ** (n / 1600)

    def pull(n):
        latest = sum(0.5 ** (k / 3) for k in ago[track[n]] if k < 20)
        return (n >= 20) * latest / (1 + lately(track[n], 1600)) * 0.5 ** (n / 1600)

    def trail(t, left, fading):
        return sum(left(k) * fading ** (k - n - 1) for n in ago[t] for k in range(n + 1, count))

    found = {
        t: {
            **{f"lately_{n}": lately(t, n) for n in (25, 100, 1600)},
            **{f"visits_{n}": sum(0.5 ** (v / n) for v in visits[t]) for n in (3, 10)},
            "share_20": sum(0.5 ** (visit[n] / 20) / visit.count(visit[n]) for n in ago[t]),
            "plays_since": ago[t][0],
            "visits_since": visits[t][0],
            "after_last": trail(t, likeness, 0.85) / (0.5 + sum(map(likeness, range(1, count)))),
            "after_latest": trail(t, pull, 0.8),
        }
        for t in ago
    }

    def share(cases):
        return sum(0.5 ** (v / 10) * holds for v, holds in cases) / (
            1e-9 + sum(0.5 ** (v / 10) for v, _ in cases)
        )

    gaps = [(v, before - v) for own in visits.values() for v, before in pairwise([*own, math.inf])]
    replays = [(n, k) for own in ago.values() for n, k in pairwise(own) if k + 1 < count]
    return found, {
        "returning": share([(v, gap == 1) for v, gap in gaps]),
        "returning_later": share([(v, 1 < gap < 8) for v, gap in gaps]),
        "in_order": share([(visit[n], track[n + 1] == track[k + 1]) for n, k in replays]),
    }


def tastes_of(weights, month, vectors, threshold):
    """From a listener's weight and month's plays for each act: the anchors, and each act's taste."""

    def taste(act):
        cosines = [2 if act == anchor else float(vectors[act] @ vectors[anchor]) for anchor in anchors]
        return cosines.index(max(cosines)) if max(cosines, default=0) > threshold else -1

    anchors, leader = [], max(month, key=month.get) if any(month.values()) else None
    for act in sorted(weights, key=weights.get, reverse=True):
        if taste(act) < 0 and (len(anchors) < 8 or act == leader):
            anchors.append(act)
    return anchors, {act: taste(act) for act in weights}
