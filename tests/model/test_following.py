from collections import defaultdict

import numpy as np
import pytest

from mcta_tasks.model.following import followers_of

DAY = 86_400


def obvious(listeners):
    totals = defaultdict(lambda: defaultdict(float))
    for plays in listeners:
        sightings = defaultdict(list)
        for at, (i, age) in enumerate(plays):
            for later in range(at + 1, min(at + 4, len(plays))):
                if plays[later - 1][1] - plays[later][1] > 1800:
                    break
                if plays[later][0] != i:
                    sightings[i, plays[later][0]].append(0.5 ** (age / 180 / DAY) / (later - at) ** 2)
        for (i, j), weights in sightings.items():
            totals[i][j] += (sum(weights) * max(weights)) ** 0.5
    return {i: {j: w / (1 + sum(row.values())) for j, w in row.items()} for i, row in totals.items()}


@pytest.mark.parametrize(("seed", "most"), [(0, 1), (1, 5), (2, 200)])
def test_followers_are_the_twelve_best_of_the_obvious_count(seed, most):
    draw, listeners = np.random.default_rng(seed), []
    for size in draw.integers(0, most, 9):
        ages = draw.integers(300 * DAY) + draw.choice([0, 200, 1800, 1801], size).cumsum()[::-1]
        listeners.append(list(zip(draw.integers(0, 25, size).tolist(), ages.tolist(), strict=True)))
    track, age = np.array(sum(listeners, []), np.int32).reshape(-1, 2).T.copy()
    found, expected = followers_of(np.cumsum([0, *map(len, listeners)]), track, age, 26), obvious(listeners)
    for i in range(26):
        rows, wanted = slice(*found.starts[i : i + 2]), expected.get(i, {})
        assert found.weight[rows] == pytest.approx(sorted(wanted.values(), reverse=True)[:12], rel=1e-4)
        assert found.weight[rows] == pytest.approx([wanted[j] for j in found.track[rows]], rel=1e-4)
