import datetime

import numpy as np
import pandas as pd
import pytest

from online_poss.stream.patients.times import Clock

LOCAL = datetime.datetime(2024, 3, 14, 15, 30)
SECONDS = LOCAL.replace(tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    "time",
    [
        *(LOCAL, pd.Timestamp(LOCAL), np.datetime64(LOCAL, "ns"), 202403141530, "20240314153000"),
        *("2024-03-14 15:30", " 2024/3/14 15:30:00", "14.03.2024 15:30", "14/03/24 15:30"),
        *("3/14/2024 3:30 PM", "14-Mar-2024 15:30", "Thursday, March 14, 2024 3:30pm"),
        *("2024-03-14T15:30Z", "2024-03-14T16:30+01:00", "14 Mar 2024 16:30 GMT+1"),
        *("2024-03-14 11:30 EDT", "2024-03-14 15:30 UTC", "20240314103000-0500"),
    ],
)
def test_one_moment_in_many_spellings(time):
    assert Clock("t").read(time)[1] == SECONDS


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["03/04/2024"], "day or its month first"),
        (["13/04/2024", "04/13/2024"], "unlike the earlier"),
        (["2024-03-14 10:00", "2024-03-14T11:00Z"], "with a time zone, but the first"),
        ([3, "2024-03-14"], "the first was a number"),
        (["08:30"], "lacks its day"),
        (["2024-03-14 10:00 IST"], "as an offset"),
        (["soon"], "cannot be read"),
        (["1_2"], "'1_2'"),
        (["inf"], "finite"),
        (["9" * 900_000 + "x"], "longer than 100"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(times, cause):
    clock = Clock("t")
    for time in times[:-1]:
        clock, _ = clock.read(time)
    with pytest.raises(ValueError, match=cause):
        clock.read(times[-1])


def test_a_later_date_settles_the_order_of_day_and_month():
    for later, month in [("13/04/2024", 4), ("04/13/2024", 3)]:
        clock = Clock("t").expecting(["03/04/2024", None, later])
        assert (
            datetime.datetime.fromtimestamp(clock.read("03/04/2024")[1], datetime.UTC).month
            == month
        )


def test_a_horizon_takes_the_unit_of_the_times():
    dates, _ = Clock("t").read(LOCAL)
    assert (
        dates.span("6h")
        == dates.span("360 mins")
        == dates.span(datetime.timedelta(hours=6))
        == 21_600
    )
    assert Clock("Minutes since admission").span("6h") == 360
    assert Clock("t").span("6") == Clock("t").span(6) == 6
    for clock, horizon in [(dates, 6), (Clock("t"), "6h"), (dates, "6 moons"), (dates, "0h")]:
        with pytest.raises(ValueError, match="horizon"):
            clock.span(horizon)
