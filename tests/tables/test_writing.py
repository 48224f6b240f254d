import csv
import io
import math
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfsuite.tables.formulas import neutralise, restore
from perfsuite.tables.writing import csv_bytes


def cells(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1"])
@pytest.mark.parametrize("separator", ",;\t")
def test_text_cannot_become_a_formula(text, separator):
    for row in cells(csv_bytes([text], [[text]]), separator):
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in row)


def test_numbers_stay_numbers_and_missing_values_are_empty():
    row = [-1.5, -2, 0.1 + 0.2, None, math.nan, datetime(2024, 1, 31, tzinfo=UTC), "a-b"]
    expected = ["-1.5", "-2", "0.30000000000000004", "", "", "2024-01-31T00:00:00+00:00", "a-b"]
    assert cells(csv_bytes(list("abcdefg"), [row]))[1] == expected


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("'\"=+-@;\t\r\n a"))
def test_reading_undoes_the_guard(text):
    assert restore(neutralise(text)) == text
