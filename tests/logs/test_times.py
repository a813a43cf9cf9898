from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.logs.formats import Unreadable
from mcta_tasks.logs.times import read_times
from mcta_tasks.settings.logs import Logs

MOMENT = datetime(2024, 3, 14, 15, 20, tzinfo=UTC)
SPELLINGS = [
    "2024-03-14T15:20:00Z",
    "2024-03-14 15:20:00",
    "2024-03-14T15:20:00.000Z",
    "2024-03-14 15:20:00.000000 UTC",
    "2024-03-14T20:50:00+05:30",
    "2024-03-14 10:20:00 -0500",
    "2024-03-14 16:20:00+01",
    "2024-03-14T15:20",
    " 2024/03/14 15:20 ",
    "14.03.2024 15:20",
    "14 Mar 2024, 15:20",
    "14-Mar-2024 15:20:00",
    "March 14, 2024 3:20 PM",
    "Thu, 14 Mar 2024 15:20:00 GMT",
    "1710429600",
    "1710429600.0",
    "1710429600000",
    "1710429600000000",
    "1710429600000000000",
]


def times(values, **settings):
    return read_times(pl.Series("when", values), Logs(**settings)).to_list()


@pytest.mark.parametrize(
    "value",
    [*SPELLINGS, "3/14/2024 3:20:00 pm", "20240314152000", 202403141520, 1710429600, 1710429600e3, MOMENT],
)
def test_each_spelling_is_the_same_instant(value):
    assert times([value, None]) == [MOMENT, None]


def test_spellings_may_be_mixed_in_one_column():
    assert times(SPELLINGS) == times(SPELLINGS[::-1]) == [MOMENT] * len(SPELLINGS)


@pytest.mark.parametrize(
    "value", ["", "n/a", "2024-02-30 10:00:00", "nan", "inf", "1e30", "-999999", "10:00"]
)
def test_what_is_no_time_is_null(value):
    assert times([value, SPELLINGS[0]]) == times([SPELLINGS[0], value])[::-1] == [None, MOMENT]


@pytest.mark.parametrize(
    "values", [["03/04/2024 10:00"], ["13/04/2024", "04/13/2024"], ["14-03-24 10:00:00"]]
)
def test_day_and_month_are_never_guessed(values):
    with pytest.raises(Unreadable, match="could be swapped. Set logs.time_format"):
        times(values)


def test_one_clear_date_or_the_setting_gives_the_order():
    assert [time.month for time in times(["03/04/2024", "13/04/2024"])] == [4, 4]
    assert [time.month for time in times(["03/04/2024", "03/14/2024"])] == [3, 3]
    values = ["03/04/24", "14/03/24", SPELLINGS[0]]
    assert times(values, time_format="%m/%d/%y") == [datetime(2024, 3, 4, tzinfo=UTC), None, MOMENT]


def test_the_zone_applies_only_to_times_that_name_none():
    values = ["2024-03-14 16:20:00", SPELLINGS[0], "1710429600", "14 Mar 2024 16:20", "2024-03-31 02:30:00"]
    assert times(values, time_zone="Europe/Berlin") == [MOMENT] * 4 + [None]
    assert times([datetime(2024, 3, 14, 16, 20)], time_zone="Europe/Berlin") == [MOMENT]
    tokyo = pl.Series([MOMENT]).dt.convert_time_zone("Asia/Tokyo")
    assert times(tokyo, time_zone="Europe/Berlin") == [MOMENT]
    assert times([date(2024, 3, 14)], time_zone="Asia/Tokyo") == [datetime(2024, 3, 13, 15, tzinfo=UTC)]


def test_numbers_from_another_origin_are_never_taken_for_dates():
    assert times([20_240_314], time_origin="2023-01-01") == [
        datetime(2023, 1, 1, tzinfo=UTC) + timedelta(seconds=20_240_314)
    ]


def test_times_that_a_spreadsheet_rounded_are_refused():
    with pytest.raises(Unreadable, match="rounded"):
        times(["1.71043E+12", "1.71044E+12"])


@given(st.integers(4 * 10**11, 4 * 10**12))
def test_every_unit_keeps_the_millisecond(milliseconds):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    for value in (
        milliseconds / 1000,
        milliseconds,
        milliseconds * 1000,
        milliseconds * 10**6,
        moment.isoformat(),
    ):
        assert times([value]) == times([str(value)]) == [moment]
