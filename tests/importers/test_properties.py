"""However a table is saved it reads alike, and no damage to any format gives a traceback."""

import csv
import io
import json
import random
from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from perfsuite.errors import InputError
from perfsuite.store.columns import from_row, to_table

rows = st.lists(
    st.tuples(
        st.text('ab\xe9\u4e2d,;|"\n ', max_size=8).map(lambda text: f"k{text}k"),
        st.text("0123456789abcdef", min_size=1, max_size=8),
        st.integers(1, 10**11).map(lambda count: count / 10_000),
        st.dates().map(lambda day: day.replace(2000 + day.year % 50, day=13 + day.day % 15)),
    ),
    min_size=1,
    max_size=6,
)
layouts = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "marks": st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ",")]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"]),
        "title": st.sampled_from([[], [["Nightly, week 3"], []], [["Date", "2024-01-31"]]]),
        "spelling": st.sampled_from([str, str.upper, " {} ".format]),
        "order": st.permutations(range(4)),
    }
)


def saved(rows, *, separator, line_end, encoding, marks, date, title, spelling, order):
    notation = str.maketrans({",": marks[0], ".": marks[1]})
    table = [[spelling(name) for name in ("case", "commit", "latency_us", "date")]]
    for case, commit, latency_us, day in rows:
        table.append([case, commit, f"{latency_us:,.4f}".translate(notation), day.strftime(date)])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerows(title + [[row[index] for index in order] for row in table] + [[""] * 4])
    return text.getvalue().encode(encoding)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(rows, layouts)
def test_any_layout_gives_the_same_results(read, rows, layout):
    records = read(saved(rows, **layout)).records
    read = [(r.case, r.commit, r.latency_us, r.commit_date.date()) for r in records]
    assert read in (rows, rows[::-1])


TABLES = {
    "plain": "case,commit,latency_us,date,status\na:b:M=1,c1,1.5,2024-01-31,pass\nb,c2,2,,\n",
    "export": "case,latency_us,id,evidence,origin,recorded_at,shape\na,1,f,device,run,,M=1\n",
    "aiter": "gfx,cu_num,M,N,K,dtype,outdtype,us\ngfx942,80,1,2,3,float16,float16,4.5\n",
    "trace": "Kernel_Name,Start_Timestamp,End_Timestamp,VGPR_Count,Grid_Size_X\nf,1,9,8,64\n",
    "statistics": "Name,Calls,AverageNs\nf,1,2.5\n",
}
SCRAPS = [*',;"\n\r\t#-.e\0', "", "9" * 18, "9" * 19, "1e99", "1e999", "nan", "\xb2", "\u0663"]
DOCUMENTS = {
    "iree": [
        {
            "commit_hash": "a",
            "tests": [{"name": "m", "time_mean": "2", "time_mean_unit": "s", "total_ops": "2"}],
        }
    ],
    "google": {
        "context": {"date": "2024-01-31"},
        "benchmarks": [{"name": "a/M:1", "real_time": 1, "time_unit": "s"}],
    },
    "asv": {
        "version": 2,
        "commit_hash": "a",
        "date": 1,
        "params": {"machine": "m"},
        "result_columns": ["result", "params", "samples"],
        "results": {"time_a": [[1], [["1"]], [[1]]]},
    },
}
ODD_VALUES = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "x", "\0", [], [[]], {}]


def read_or_refuse(read, content):
    with suppress(InputError):
        records = read(content).records
        stored = [from_row(row) for row in to_table(records).to_pylist()]
        assert stored == records


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_damaged_table_is_read_or_refused(read, table):
    assert read(table).records
    chance = random.Random(5)
    for _ in range(300):
        start = chance.randrange(table.index("\n") - 5, len(table))
        end = start + chance.randrange(3)
        read_or_refuse(read, table[:start] + chance.choice(SCRAPS) + table[end:])


def with_one_value_replaced(content):
    yield from ODD_VALUES
    if isinstance(content, list | dict):
        for key in content if isinstance(content, dict) else range(len(content)):
            for value in with_one_value_replaced(content[key]):
                changed = deepcopy(content)
                changed[key] = value
                yield changed


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_damaged_json_is_read_or_refused(read, document):
    assert read(document).records
    for changed in with_one_value_replaced(document):
        read_or_refuse(read, json.dumps(changed))
