from concurrent.futures import ThreadPoolExecutor

from perfsuite.importers.storing import add_new
from perfsuite.store.store import Store
from tests.scratch import make_record, run_module

COUNTS = ("records", "series", "duplicates", "skipped")


def test_a_grown_file_adds_only_its_new_rows(repo):
    head = repo.commit()
    table = "case;latency_us\na;1.234\na;1.234\nb;?\n"
    repo.write({"t.csv": table})
    first = repo.perfsuite("import", "t.csv", "--decimal", "comma")
    assert "Stored 2 record(s)" in first.out
    assert "Skipped 1: the latency is missing or is not a number (first: line 4)" in first.err

    repo.write({"t.csv": table + "b;2,5\n"})
    second = repo.perfsuite("import", "t.csv", "--json").json
    assert [second[name] for name in COUNTS] == [1, 2, 2, 1]
    stored = Store(repo.root / ".perfsuite").records()
    assert sorted(record.latency_us for record in stored) == [2.5, 1234, 1234]
    assert {record.commit for record in stored} == {head}


def test_a_bad_file_stores_nothing(tmp_path):
    (tmp_path / "t.csv").write_text("case,commit,latency_us,date\na,1,1,2024-01-31\na,2,1,soon\n")
    done = run_module("perfsuite", "import", "t.csv", cwd=tmp_path)
    assert (done.code, done.out) == (2, "")
    assert "t.csv, line 3" in done.err
    assert not (tmp_path / ".perfsuite").exists()


def test_imports_started_together_store_each_record_once(tmp_path):
    records = [make_record() for _ in range(200)]
    with ThreadPoolExecutor(4) as pool:
        added = pool.map(lambda _: len(add_new(Store(tmp_path), records)), range(4))
    assert sorted(added) == [0, 0, 0, 200]
