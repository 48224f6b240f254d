import json

import pytest

from perfsuite.errors import Exit, InputError
from perfsuite.model.comparison import CaseResult, Comparison, merge_comparisons, read_comparison


def comparison(*cases, head="b" * 40):
    results = [CaseResult(**{"case": "a", "arch": "gfx942"} | case) for case in cases]
    return Comparison(base="a" * 40, head=head, cases=results)


def edited(case=(), **fields):
    content = comparison({"verdict": "broken"}).to_json()
    content["cases"][0].update(case)
    return json.dumps(content | fields)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[" * 100_000,
        b"\xff\xfe",
        '{"error": "no such device"}',
        edited(head="<img src=x>"),
        edited({"verdict": "fine"}),
        edited({"ratio": float("nan")}),
        edited({"ratio": 0}),
        edited({"accepted": "yes"}),
    ],
    ids=range(9),
)
def test_what_is_not_a_comparison_is_refused(content):
    with pytest.raises(InputError, match=r"upload\.json is not"):
        read_comparison(content, "upload.json")


def test_the_outcome_is_worked_out_and_never_read():
    read = read_comparison(edited({"accepted": True}, exit_code=0, from_the_future=1), "file")
    assert (read.exit_code, read.cases[0].label) == (Exit.GATE_FAILED, "broken")


@pytest.mark.parametrize("order", [1, -1])
def test_merging_prefers_a_failure_and_then_a_timing(order):
    hosted = comparison(
        {"verdict": "untimed", "evidence": "emulated"},
        {"case": "b", "verdict": "broken", "evidence": "emulated"},
        {"arch": "gfx950", "verdict": "unchanged"},
    )
    timed = {"verdict": "same", "evidence": "device", "rounds": 8}
    merged = merge_comparisons([hosted, comparison(timed, timed | {"case": "b"})][::order])
    assert [case.verdict for case in merged.cases] == ["same", "broken", "unchanged"]


def test_other_commits_do_not_merge():
    with pytest.raises(InputError, match="same two commits"):
        merge_comparisons([comparison(), comparison(head="c" * 40)])
