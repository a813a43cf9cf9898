"""Ranking written the slow, obvious way, for one listener at a time."""

import math
from collections import Counter, defaultdict
from itertools import islice

from mcta_tasks.model.history import HISTORY
from mcta_tasks.model.scores import DISLIKED, DOWNLOADED, IN_WINDOW, LIKED, REJECTED
from mcta_tasks.ranking.sources.cascade import reach


def top(worth, most):
    return sorted(worth, key=lambda key: (-worth[key], key))[:most]


class Listener:
    def __init__(self, batch, user):
        self.batch, self.user, self.chart = batch, user, batch.catalogue.chart.to_dicts()
        rows = range(*batch.pairs.starts[user : user + 2])
        self.own = {
            batch.pairs.track[row]: dict(zip(HISTORY, batch.history[row].tolist(), strict=True))
            | {
                "score": batch.pairs.score[row],
                "marks": batch.pairs.marks[row],
                "idle": batch.pairs.idle[row],
            }
            for row in rows
        }
        self.liked = [track for track, pair in self.own.items() if pair["score"] > 0]
        self.absence = min(batch.events.age[slice(*batch.events.starts[user : user + 2])], default=0) / 86_400
        self.extra = min(max(0, len(self.own) - 80) // 8, 150)
        self.views = self._views()
        self.seeds = top(
            {t: v["overall"] + 0.2 * v["habit"] for t, v in self.views.items()}, 30 + 3 * self.extra
        )
        trends = {
            t: row["trend"] for t, row in enumerate(self.chart) if row["trend"] > 0 and row["available"]
        }
        latest = max(row["latest"] for row in self.chart)
        self.trending = [t for t in top(trends, None) if self.chart[t]["latest"] >= latest - 14]
        self.popular = list(dict.fromkeys(self.trending + top(trends, None)))
        reached = reach(batch, 20)
        self.reached = reached.track[slice(*reached.starts[user : user + 2])].tolist()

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
                "tail": pair["tail"],
            }
        sums = sum(map(Counter, views.values()), Counter())
        for track, view in views.items():
            view = {name: value / (sums[name] or 1) for name, value in view.items()}
            overall = (
                0.5 * view["found_20"] + 0.1 * view["found_3"] + 0.2 * (view["found_90"] + view["played_14"])
            )
            views[track] = view | {"overall": overall, "tracks": 1}
        return views

    def neighbours(self, track):
        links = self.batch.knowledge.neighbours
        return [(links.track[i], float(links.weight[i])) for i in range(*links.starts[track : track + 2])]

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
            t: self.own[t]["days_30"] + self.own[t]["plays_14"]
            for t in self.liked
            if self.chart[t]["available"]
        }
        together = self.passed_on("overall")
        artists = top({artist: overall[artist] + habit[artist] for artist in overall}, 3 + self.extra // 10)
        return {
            "history": top(history, length),
            "releases": [],
            "together": top({track: together[track] for track in self.new(together)}, length),
            "cascade": self.new(self.reached)[:10],
            "artists": [
                t
                for a in artists
                for t in self.new(t for t in self.popular if self.chart[t]["artist"] == a)[:4]
            ],
            "trending": self.new(self.trending)[:10] if self.liked else [],
        }

    def features(self, tracks):
        pairs, together = (
            list(self.own.values()),
            {view: self.passed_on(view) for view in (*next(iter(self.views.values()), {}),)},
        )
        affinity = {view: self.affinity(view) for view in ("found_20", "played_14", "habit", "tracks")}
        library = sum(pair["days"] > 0 for pair in pairs)
        habits = {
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
        for track in tracks:
            row, closest = self.chart[track], self.neighbours(track)[:8]
            whole = 1e-6 + sum(weight for _, weight in closest)
            near = [(self.own[other], weight / whole) for other, weight in closest if other in self.liked]
            found = habits | {
                **{f"together_{view}": total[track] for view, total in together.items()},
                **{f"artist_{view}": total[row["artist"]] for view, total in affinity.items()},
                "cascade": 10 / (10 + self.reached.index(track)) if track in self.reached else 0,
                **{name: row[name] / usual for name, usual in tops.items()},
                "momentum": row["trend"] / (row["listeners"] + 2),
                "freshness": row["newcomers"] / (row["listeners"] + 2),
                "arrivals": row["arrivals"],
                "loyalty": (row["repeaters"] + 1) / (row["listeners"] + 3),
                "track_age": min(row["age"], 120),
                "around_heard": sum(share for _, share in near),
                "around_found": sum(share * 10 / (10 + pair["first_age"]) for pair, share in near),
                "around_days_14": sum(share * pair["days_14"] for pair, share in near),
                "around_days": sum(share * pair["days"] for pair, share in near),
            }
            if not (pair := self.own.get(track)):
                found["release"] = 0
            else:
                found |= {name: pair[name] for name in HISTORY} | {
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
        lists, artist = self.batch.settings.lists, [row["artist"] for row in self.chart]
        cap = lists.for_you_artist_cap if name == "for_you" else lists.artist_cap
        queue, picked = [t for t in dict.fromkeys([*ranked, *self.popular]) if self.may_hold(name, t)], []

        def fits(track):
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
