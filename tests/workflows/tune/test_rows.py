import pytest

from perfsuite.errors import InputError
from perfsuite.workflows.tune.rows import read_shape_rows, read_tuned_rows

HEADER = "M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle\n"
SHAPE = {"M": 1, "N": 64, "K": 128}


def rows_of(tmp_path, text, read=read_shape_rows):
    (path := tmp_path / "shapes.csv").write_text(text)
    return read(path)


def test_a_row_asks_for_its_own_types_alone(tmp_path):
    (row,) = rows_of(tmp_path, HEADER + "1,64,128,0,torch.bfloat16,torch.float32,False,FALSE\n")
    assert (row.line, row.shape) == (2, SHAPE)
    assert row.asks_for(SHAPE, {"a": "bf16", "b": "bf16", "c": "f32"})
    assert not row.asks_for(SHAPE, {"a": "bf16", "b": "bf16", "c": "bf16"})
    assert not row.asks_for(SHAPE, {"a": "f16", "b": "f16", "c": "f32"})
    assert not row.asks_for(SHAPE | {"N": 32}, {})


@pytest.mark.parametrize(
    ("text", "obstacle"),
    [
        (HEADER + "1,64,128,True,torch.bfloat16,,False,False", "a bias"),
        (HEADER + "1,64,128,False,,,True,True", "scaled inputs and shuffled weights"),
        (HEADER + "1,64,128,False,torch.int4,torch.int4,False,False", "the type torch.int4"),
        ("B,M,N,K\n16,1,64,128", "a batch"),
        ("M,N,K,q_dtype_w\n1,64,128,torch.int8", "quantised weights"),
    ],
)
def test_a_row_that_no_gemm_of_ours_computes_says_so(tmp_path, text, obstacle):
    (row,) = rows_of(tmp_path, text)
    assert row.obstacle == f"it asks for {obstacle}"
    assert not row.asks_for(SHAPE, {})


def test_bad_files_name_their_fault(tmp_path):
    with pytest.raises(InputError, match=r"line 2, column 'bias'.*neither True nor False"):
        rows_of(tmp_path, "M,N,K,bias\n1,64,128,maybe")
    with pytest.raises(InputError, match="no column 'kernelName'"):
        rows_of(tmp_path, "M,N,K\n1,64,128", read_tuned_rows)
    with pytest.raises(InputError, match="cannot be read"):
        read_shape_rows(tmp_path / "absent.csv")


def test_aiters_own_files_are_read_as_they_are(reference_folder):
    folder = reference_folder / "data/aiter"
    untuned = read_shape_rows(folder / "dsv4_bf16_untuned_gemm.csv")
    assert len(untuned) == 791
    assert {(r.input_type, r.output_type, r.obstacle) for r in untuned} == {("bf16", "bf16", None)}
    first, *_ = read_tuned_rows(folder / "dsv4_bf16_tuned_gemm.csv")
    assert (first.shape, first.arch, first.cu_count) == (
        {"M": 1, "N": 64, "K": 7168},
        "gfx950",
        256,
    )
    assert (first.latency_us, first.kernel_name[:6]) == (4.6345, "flydsl")
