from perfsuite.store import segments
from perfsuite.store.store import Store
from tests.scratch import make_record


def test_an_encoded_table_holds_the_same_rows_under_one_dictionary(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "_ROWS_PER_BATCH", 2)
    store, columns = Store(tmp_path), ["case", "reason", "latency_us"]
    assert store.encoded_table(columns).to_pylist() == []
    for cases in ("ab", "cb", "d", "a"):
        store.add(make_record(case=case) for case in cases)
    encoded = store.encoded_table(columns)
    assert encoded.to_pylist() == store.table(columns).to_pylist()
    assert encoded["case"].num_chunks > 1
    assert len({tuple(chunk.dictionary.to_pylist()) for chunk in encoded["case"].chunks}) == 1
