import csv
import io
import math
from datetime import UTC, datetime

import pytest

from perfsuite.errors import InputError
from perfsuite.tables.dates import dates
from perfsuite.tables.reading import read_table
from perfsuite.tables.spellings import DateOrder, DecimalMark
from perfsuite.tables.times import times_us


def column(cells, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("a", "b"), *(("x", cell) for cell in cells)])
    return read_table(text.getvalue(), "t.csv", lambda row, _: row == ["a", "b"], "").column("b")


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1.234", "987"], [1.234, 987]),
        (",", ["1,234", "12.5"], [1234, 12.5]),
        (",", ["1,234", "12,5"], [1.234, 12.5]),
        (";", ["1,234", "2,500"], [1.234, 2.5]),
        (";", ["1.234", "12,5"], [1234, 12.5]),
        (";", ["1.234", "0.125"], [1.234, 0.125]),
        (";", ["1.234,5", "1\u202f234,5", "1'234.5", "1,234E+03"], [1234.5] * 3 + [1234]),
        ("\t", ["1.234", "2.500"], [1.234, 2.5]),
        (",", ["2 ms", "1500ns", "3 \xb5s", "1e-3 s", "\uff11\uff12"], [2000, 1.5, 3, 1000, 12]),
    ],
)
def test_times(separator, cells, expected):
    assert times_us(column(cells, separator), "us") == expected


@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!", "12 GB", "1,23,4", "1_0", "1 2", "."])
def test_what_is_no_time_reads_as_nan(cell):
    assert math.isnan(times_us(column([cell]), "us")[0])


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ["1,234"]),
        (";", ["1.234"]),
        (";", ["1,234", "987"]),
        ("\t", ["1.234", "987"]),
        (";", ["1,234", "1.5", "2,5"]),
    ],
)
def test_a_time_that_reads_two_ways_needs_the_option(separator, cells):
    unclear = column(cells, separator)
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        times_us(unclear, "us")
    assert {times_us(unclear, "us", mark)[0] for mark in DecimalMark} == {1.234, 1234}


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T18:00:00Z",
        "2024-01-31 19:00:00 +0100",
        "2024/01/31 18:00",
        "31.01.2024 18:00",
        "31/1/24 18:00",
        "1/31/2024 6:00 PM",
        "31 Jan 2024 18:00 UTC",
        "January 31, 2024 19:00 GMT+1",
        "Wed Jan 31 13:00:00 2024 -0500",
        "45322.75",
        "1706724000",
        "1706724000000",
    ],
)
def test_dates(cell):
    assert dates(column([cell, ""])) == [datetime(2024, 1, 31, 18, tzinfo=UTC), None]


def test_one_clear_date_settles_the_others():
    assert dates(column(["01/02/2024", "13/02/2024"]))[0].month == 2
    assert dates(column(["01/02/2024", "01/13/2024"]))[0].month == 1
    assert dates(column(["01/02/2024"]), DateOrder.MONTH_FIRST)[0].month == 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3.*--date-order"),
        (["13/01/2024", "01/13/2024"], "line 3.*is not a date"),
        (["31 Jan"], "is not a date"),
        (["7"], "is not a date"),
        (["2024-02-30"], "is not a date"),
        (["2024-01-31 12:00 CST"], "is not a date"),
    ],
)
def test_dates_are_never_guessed(cells, message):
    with pytest.raises(InputError, match=message):
        dates(column(cells))
