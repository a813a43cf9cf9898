import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mcta_tasks.operations.experiments.measures import sums_over
from mcta_tasks.operations.experiments.read_out import confidence_level, row_of, rows_of, sentences_of
from mcta_tasks.serving.experiments import Reading

FIRST = date(2025, 3, 1)


def reading_of(control, arm, days=14):
    """Each is (plays on the days served, plays before)."""
    sums = {"control": sums_over(*control), "arm": sums_over(*arm)}
    return Reading(
        experiment={"name": "trial", "arms": {"arm": {"share": 0.5}}},
        began=FIRST,
        days=[FIRST + timedelta(n) for n in range(days)],
        sums={name: {"plays": own, "days_active": own} for name, own in sums.items()},
    )


def listeners(count, seed, gain=1.0):
    random = np.random.default_rng(seed)
    appetite = random.gamma(2, 40, count)
    return random.poisson(gain * appetite), random.poisson(2 * appetite)


def test_the_interval_is_welchs_on_what_the_weeks_before_leave_unexplained():
    control, arm = listeners(300, 1), listeners(280, 2, 1.05)
    y, x = np.concatenate([control, arm], axis=1)
    left = y - np.polyfit(x, y, 1)[0] * x
    expected = stats.ttest_ind(left[300:], left[:300], equal_var=False).confidence_interval(
        confidence_level(14, 1)
    )
    row = row_of(reading_of(control, arm), "arm", "plays")
    assert (row.value, row.low, row.high) == pytest.approx((arm[0].mean(), *expected))


@pytest.mark.parametrize("arms", [1, 3])
def test_a_year_of_daily_looks_at_noise_finds_a_result_less_than_one_time_in_twenty(arms):
    days = np.arange(1, 366)
    z = np.random.default_rng(0).normal(size=(4000, arms, 365)).cumsum(axis=2) / np.sqrt(days)
    bounds = stats.norm.ppf([(1 + confidence_level(n, arms)) / 2 for n in days])
    assert 0.01 < (np.abs(z) > bounds).any(axis=(1, 2)).mean() < 0.05


@pytest.mark.parametrize(
    ("count", "gain", "words"),
    [
        (1000, 1.05, "arm is better than control"),
        (1000, 0.95, "arm is worse than control"),
        (1000, 1.0, "No result for arm yet.*To tell a change of 1% would take at least [0-9]+ more days"),
        (700, 1.05, "sizes are off, so arm has no result to trust. It has 700 listeners to control's 1,000"),
    ],
)
def test_it_says_what_it_found(count, gain, words):
    _, said = sentences_of(reading_of(listeners(1000, 1), listeners(count, 2, gain)))
    assert re.search(words, said)


def test_it_warns_of_an_arm_whose_listeners_have_gone_quiet():
    y, x = listeners(1000, 2)
    assert "among active listeners" in sentences_of(reading_of(listeners(1000, 1), (y * (y % 2), x)))[-1]


FEW = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=4)


@given(FEW, FEW, st.sampled_from([1, 30]))
def test_few_or_idle_listeners_give_figures_that_are_numbers_or_null(control, arm, times):
    reading = reading_of(*(np.array(pairs * times, int).reshape(-1, 2).T for pairs in (control, arm)))
    assert json.dumps(rows_of(reading), allow_nan=False) and "nan" not in " ".join(sentences_of(reading))
