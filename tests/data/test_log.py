from datetime import date, datetime, timezone

import numpy as np
import pyarrow as pa
import pytest
from reading import START, written

from taac2026.data.layout import Layout
from taac2026.data.log import NEVER, read_labels, read_log, read_weights, to_numbers
from taac2026.data.source import open_source
from taac2026.errors import InputError

MOMENT = datetime(2026, 1, 31, 20, 30, tzinfo=timezone.utc)
SECONDS = int(MOMENT.timestamp())
MIDNIGHT = SECONDS - SECONDS % 86_400


def source_of(**columns):
    return open_source(pa.table(columns))


def log_of(labelled=True, **columns):
    """Each column is named for its role."""
    layout = Layout(False, (), **{role: role for role in columns})
    return read_log(source_of(**columns), layout, labelled=labelled)


@pytest.mark.parametrize(
    ("values", "positive"),
    [
        ([1, 0], ()),
        ([True, False], ()),
        ([1.0, 0.0], ()),
        (["Yes", "no "], ()),
        (["TRUE", "0.0"], ()),
        ([2.0, 1.0], ("2",)),
        ([2, 0], ("2.0",)),
        ([True, False], ("1",)),
        (["Buy", "pv"], ("BUY",)),
    ],
)
def test_label_spellings(values, positive):
    assert read_labels(source_of(y=values), "Y", positive).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "positive", "message"),
    [
        ([0, 1, 2], (), "row 2: '2' in 'y' .*not binary.*--positive"),
        ([1, 2], (), "--positive"),
        (["buy", "pv"], ("buy", "bye"), "'bye' never occurs.*'buy', 'pv'"),
        ([0, None], (), "row 1: an empty cell in 'y'"),
        ([0, np.nan], (), "row 1"),
        (np.arange(2000), ("1",), "2,000 different values"),
        ([[1]], (), "not labels"),
    ],
)
def test_bad_labels(values, positive, message):
    with pytest.raises(InputError, match=message):
        read_labels(source_of(y=values), "y", positive)


def test_new_rows_need_no_outcome():
    log = log_of(labelled=False, label=[None, 1], time=[1, 2], label_time=[None, None])
    assert (log.labels.tolist(), log.actions.tolist()) == ([-1, 1], [-1, 0])
    assert log.label_times.tolist() == [NEVER, NEVER]
    layout = Layout(False, (), label="y", weight="w")
    log = read_log(source_of(x=[5, 5]), layout, labelled=False)
    assert (log.labels.tolist(), log.times.tolist(), log.weights) == ([-1, -1], [0, 1], None)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        *((SECONDS * unit, SECONDS) for unit in (1, 1.0, 10**3, 10**6, 10**9)),
        (SECONDS + 0.25, SECONDS + 0.25),
        (str(SECONDS), SECONDS),
        (MOMENT, SECONDS),
        (date(2026, 1, 31), MIDNIGHT),
        (20260131, MIDNIGHT),
        (20260131203000, SECONDS),
        (2026013120, SECONDS - 1800),
        ("2026-01-31", MIDNIGHT),
        ("2026-01-31 20:30:00", SECONDS),
        ("2026-01-31T20:30:00Z", SECONDS),
        ("2026-02-01T04:30:00+08:00", SECONDS),
        ("2026-01-31 15:00:00.500000000 -0530", SECONDS + 0.5),
        ("2026-01-31 20:30:00 UTC", SECONDS),
        ("2026/1/31 20:30", SECONDS),
        ("2026年1月31日", MIDNIGHT),
        ("31/01/2026", MIDNIGHT),
        ("1/31/2026 8:30 PM", SECONDS),
        ("01.02.2026", MIDNIGHT + 86_400),
        ("Jan 31, 2026", MIDNIGHT),
        ("Sat, 31 Jan 2026 20:30:00 GMT", SECONDS),
    ],
)
def test_time_spellings(value, seconds):
    log = log_of(time=[value])
    assert (log.times.tolist(), log.clock) == ([int(seconds * 4) * 250_000], True)


def test_times_that_a_float_would_merge_keep_their_order():
    assert np.argsort(log_of(time=[1770000001, 1770000030, 1770000002]).times).tolist() == [0, 2, 1]


def test_wild_times_and_mixed_units():
    times = log_of(time=[START, START + 1, START + 2, -5, (START + 3) * 1000]).times
    assert (times // 10**6).tolist() == [START, START + 1, START + 2, -5, START + 3]


def test_a_counter_stays_as_it_is():
    log = log_of(time=[3, 1], label_time=[None, 0])
    assert (log.times.tolist(), log.clock, log.label_times.tolist()) == ([3, 1], False, [NEVER, 0])


def test_a_label_time_of_zero_beside_dates_means_not_yet():
    log = log_of(time=[START] * 3, label_time=[0, -1, START * 1000])
    assert log.label_times.tolist() == [NEVER, NEVER, START * 10**6]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": [START, None]}, "row 1: an empty cell in 'time'"),
        ({"time": [None, "2026-01-31", "soon"]}, "row 2: 'soon'"),
        ({"time": [str(START), "soon", str(START)]}, "row 1: 'soon'"),
        ({"time": ["01/02/2026"]}, "day or the month"),
        ({"time": ["2026-02-30"]}, "not in the calendar"),
        ({"time": ["2026-01-31 10:00Z", "2026-01-31 10:00"]}, "row 1.*no zone"),
        ({"time": [True]}, "not a time"),
        ({"time": [START], "label_time": [30]}, "unit"),
        ({"user": [1.0, 2.0**60]}, "row 1.*rounded by a float"),
        ({"item": [[1]]}, "not an id"),
    ],
)
def test_bad_times_and_ids(columns, message):
    with pytest.raises(InputError, match=message):
        log_of(**columns)


@pytest.mark.parametrize("cell", ["-1", "", "inf", "heavy"])
def test_bad_weights_name_their_line(tmp_path, cell):
    with pytest.raises(InputError, match="line 3"):
        read_weights(open_source(written(tmp_path, f"y,w\n1,2\n0,{cell}\n")), "w")


def test_numbers_in_text():
    np.testing.assert_array_equal(to_numbers(pa.array([" 1.5", None])), [1.5, np.nan])
