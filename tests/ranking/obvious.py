"""Ranking written the slow, obvious way, for one listener at a time."""

import math
from collections import Counter, defaultdict
from itertools import islice

import numpy as np

from mcta_tasks.model.history import HISTORY
from mcta_tasks.model.scores import DISLIKED, DOWNLOADED, IN_WINDOW, LIKED, REJECTED
from mcta_tasks.model.sequence import MANNER, SEQUENCE


def top(worth, most):
    return sorted(worth, key=lambda key: (-worth[key], key))[:most]


class Listener:
    def __init__(self, batch, user):
        self.batch, self.user, self.chart = batch, user, batch.catalogue.chart.to_dicts()
        rows = range(*batch.pairs.starts[user : user + 2])
        self.own = {
            batch.pairs.track[row]: dict(zip(HISTORY, batch.history[row].tolist(), strict=True))
            | dict(zip(SEQUENCE, batch.sequences[0][row].tolist(), strict=True))
            | {
                "score": batch.pairs.score[row],
                "marks": batch.pairs.marks[row],
                "idle": batch.pairs.idle[row],
                "taste": batch.taste_of[row],
            }
            for row in rows
        }
        self.liked = [track for track, pair in self.own.items() if pair["score"] > 0]
        self.absence = min(batch.events.age[slice(*batch.events.starts[user : user + 2])], default=0) / 86_400
        self.extra = min(max(0, len(self.liked) - 80) // 8, 150)
        self.views = self._views()
        self.seeds = top(
            {t: v["overall"] + 0.2 * v["habit"] for t, v in self.views.items()}, 30 + 2 * self.extra
        )
        trends = {
            t: row["trend"] for t, row in enumerate(self.chart) if row["trend"] > 0 and row["available"]
        }
        latest = max(row["latest"] for row in self.chart)
        self.trending = [t for t in top(trends, None) if self.chart[t]["latest"] >= latest - 14]
        self.popular = list(dict.fromkeys(self.trending + top(trends, None)))
        self.factors = batch.knowledge.track_factors

    def _views(self):
        def faded(days, half_life):
            return max(0.5 ** ((math.floor(days * 24) + 0.5) / 24 / half_life), 1e-15)

        views = {}
        for track in self.liked:
            pair = self.own[track]
            finished, found = (
                (pair["plays_90"] + 1) / (pair["plays_90"] + 1 + pair["skips_90"]),
                pair["first_age"],
            )
            views[track] = {
                "found_3": finished * faded(found, 3),
                "found_20": finished * (faded(found, 14) + faded(found, 30)),
                "found_90": finished * faded(found, 90),
                "played_14": finished * faded(pair["last_age"], 14),
                "habit": finished * math.sqrt(pair["days_90"]),
                **{f"last_{n}": max(0.5 ** (pair["plays_since"] / n), 1e-15) for n in (2, 10)},
            }
        sums = sum(map(Counter, views.values()), Counter())
        for track, view in views.items():
            view = {name: value / (sums[name] or 1) for name, value in view.items()}
            shares = zip(view.values(), (0.12, 0.35, 0.15, 0.15, 0, 0.03, 0.2), strict=True)
            views[track] = view | {"overall": sum(value * share for value, share in shares)}
        return views

    def neighbours(self, track):
        links = self.batch.knowledge.neighbours
        return [(links.track[i], float(links.weight[i])) for i in range(*links.starts[track : track + 2])]

    def alike(self, plays):
        """Each track's cosine to the listener's factors, from their `plays` of each track."""
        total, (row, direction, inward, _) = np.zeros(32), self.factors
        for track, count in plays.items():
            total += math.log1p(count * (count > 1e-3)) ** 0.5 * inward[row[track]] * direction[row[track]]
        return direction[row] @ total / (np.linalg.norm(total) or 1)

    def likely(self):
        alike = self.alike({track: self.own[track]["days_30"] for track in self.liked})
        return alike, np.maximum(alike, 0) * self.factors.outward[
            self.factors.row
        ] / self.factors.outward.max()

    def passed_on(self, view):
        total = defaultdict(float)
        for seed in self.seeds:
            for track, weight in self.neighbours(seed):
                total[track] += weight * self.views[seed][view]
        return total

    def affinity(self, view):
        total = defaultdict(float)
        for track in self.liked:
            if artist := self.chart[track]["artist"]:
                total[artist] += self.views[track][view]
        return total

    def new(self, tracks):
        return [track for track in tracks if track not in self.own and self.chart[track]["available"]]

    def proposals(self):
        length, overall, habit = (
            self.batch.settings.lists.length + self.extra,
            self.affinity("overall"),
            self.affinity("habit"),
        )
        history = {
            t: p["days_30"] / 4 + p["lately_100"] + p["visits_3"] + 3 * (p["after_last"] + p["after_latest"])
            for t, p in self.own.items()
            if self.chart[t]["available"] and t in self.liked
        }
        together, likely = self.passed_on("overall"), self.likely()[1]
        in_season = np.flatnonzero(self.batch.catalogue.in_season & (likely > 0))
        artists = top({artist: overall[artist] + habit[artist] for artist in overall}, 3 + self.extra // 10)
        return {
            "history": top(history, length),
            "releases": [],
            "together": top({track: together[track] for track in self.new(together)}, length),
            "cascade": [],
            "new_artists": [],
            "factors": top({track: likely[track] for track in self.new(in_season)}, 12),
            "artists": [
                t
                for a in artists
                for t in self.new(t for t in self.popular if self.chart[t]["artist"] == a)[:4]
            ],
            "trending": self.new(self.trending)[:10] if self.liked else [],
        }

    def features(self, tracks, leads):
        pairs, together = (
            list(self.own.values()),
            {view: self.passed_on(view) for view in (*next(iter(self.views.values()), {}),)},
        )
        affinity = {view: self.affinity(view) for view in ("found_20", "played_14", "habit", "last_10")}
        (alike, likely), lately = self.likely(), self.alike({t: p["lately_25"] for t, p in self.own.items()})
        library = sum(pair["days"] > 0 for pair in pairs)
        habits = dict(zip(MANNER, self.batch.sequences[1][self.user], strict=True)) | {
            "library": library,
            "activity": sum(pair["plays_14"] for pair in pairs),
            "absence": min(pair["last_age"] for pair in pairs),
            "repeating": sum(pair["days"] > 1 for pair in pairs) / (library + 1),
            "novelty": sum(p["first_age"] < 30 for p in pairs)
            / max(1, sum(p["last_age"] < 30 for p in pairs)),
        }
        tops = {
            name: sum(sorted(row[name] for row in self.chart)[-100:]) / 100
            for name in ("listeners", "trend", "surge")
        }
        links = [link for track in self.liked for link in self.neighbours(track)]
        for track, lead in zip(tracks, leads, strict=True):
            row, closest = self.chart[track], self.neighbours(track)[:8]
            whole = 1e-6 + sum(weight for _, weight in closest)
            near = [(self.own[other], weight / whole) for other, weight in closest if other in self.liked]
            found = habits | {
                **{f"together_{view}": total[track] for view, total in together.items()},
                **{name: row[name] / usual for name, usual in tops.items()},
                "momentum": row["trend"] / (row["listeners"] + 2),
                "freshness": row["newcomers"] / (row["listeners"] + 2),
                "arrivals": row["arrivals"],
                "loyalty": (row["repeaters"] + 1) / (row["listeners"] + 3),
                "track_age": min(row["age"], 120),
            }
            if not (pair := self.own.get(track)):
                found |= {f"artist_{view}": total[row["artist"]] for view, total in affinity.items()}
                found |= {
                    "alike": alike[track],
                    "alike_lately": lately[track],
                    "likely": likely[track],
                    "release": 0,
                    "missed": sum(weight for other, weight in links if other == track),
                    "cohesion": sum(weight for _, weight in self.neighbours(track)),
                    "around_heard": sum(share for _, share in near),
                    "around_found": sum(share * 10 / (10 + pair["first_age"]) for pair, share in near),
                    "around_days_14": sum(share * pair["days_14"] for pair, share in near),
                    "around_days": sum(share * pair["days"] for pair, share in near),
                    "lead_found": 0 if lead is None else 1 / (1 + self.own[lead]["first_age"]),
                    "lead_played": 0 if lead is None else 1 / (1 + self.own[lead]["last_age"]),
                }
            else:
                found |= {name: pair[name] for name in (*HISTORY, *SEQUENCE)} | {
                    "saved": pair["marks"] & (LIKED | DOWNLOADED)
                }
            yield found

    def may_hold(self, name, track):
        pair, lists = self.own.get(track), self.batch.settings.lists
        theirs = [
            p
            for t, p in self.own.items()
            if self.chart[t]["artist"] == self.chart[track]["artist"] is not None
        ]
        played = min((p["last_age"] - self.absence for p in theirs if p["score"] > 0), default=math.inf)
        if sum(bool(p["marks"] & DISLIKED) and p["idle"] < played for p in theirs) >= 3 and not (
            pair and pair["marks"] & LIKED
        ):
            return False
        if not pair:
            return True
        heard = name == "discover" and (lists.discover_unplayed_ever or pair["marks"] & IN_WINDOW)
        return not (pair["marks"] & REJECTED or (pair["score"] == 0 and pair["skips_90"] > 0) or heard)

    def list_of(self, name, ranked):
        """`ranked` has the listener's own track that led to each candidate, or None."""
        lists, artist = self.batch.settings.lists, [row["artist"] for row in self.chart]
        cap = lists.for_you_artist_cap if name == "for_you" else lists.artist_cap
        queue, picked = [t for t in dict.fromkeys([*ranked, *self.popular]) if self.may_hold(name, t)], []

        leads = {track: lead for track, lead in ranked.items() if lead is not None}
        tastes = {
            track: self.own[lead]["taste"] for track, lead in leads.items() if self.own[lead]["taste"] >= 0
        }
        seeds = {track: artist[lead] or lead for track, lead in leads.items() if name == "discover"}
        limits = [] if self.batch.settings.ranker.method == "cascade" else [(tastes, 9), (seeds, 7)]
        limits = [(keys, most) for keys, most in limits if len(set(keys.values())) > 1]

        def fits(track):
            if any(
                track in keys and [*map(keys.get, picked[-9:])].count(keys[track]) >= most
                for keys, most in limits
            ):
                return False
            last = [artist[t] for t in picked[-9:]]
            crowded = (
                cap
                and artist[track]
                and (last.count(artist[track]) >= cap or last[-2:] == [artist[track]] * 2)
            )
            return not crowded and self.chart[track]["work"] not in [
                self.chart[t]["work"] for t in picked[-9:]
            ]

        while len(picked) < lists.length and (fitting := list(islice(filter(fits, queue), 1))):
            picked += fitting
            queue.remove(picked[-1])
        return picked
