import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from perfsuite.cli.app import app
from perfsuite.errors import InputError
from perfsuite.model.comparison import read_comparison
from tests.workflows.compare.projects import command, kernel, record_step


@pytest.fixture
def invoke(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    return lambda *words: CliRunner().invoke(app, ["compare", *words], catch_exceptions=False)


def test_every_report_of_one_run(repo, tmp_path):
    repo.commit(command("a", 100) | command("ab", 100))
    repo.write(command("a", 104) | command("ab", "false"))
    comment, junit = tmp_path / "new folder/comment.md", tmp_path / "junit.xml"
    files = ("--markdown", comment, "--junit", junit)
    done = repo.perfsuite("compare", "main", "--case", "a:default", "--json", *files)
    assert done.code == done.json["exit_code"] == 1
    (case,) = done.json["cases"]
    assert (case["case"], case["arch"], case["verdict"]) == ("a:default", "cpu", "slower")
    assert [case["ratio"], *case["interval"]] == pytest.approx([1.04] * 3)
    assert read_comparison(done.out, "stdout").to_json() == done.json
    assert comment.read_text().startswith("### Failed: 1 slower")
    assert ElementTree.parse(junit).getroot().get("failures") == "1"


def test_the_table_ends_with_the_verdict(repo, invoke):
    repo.commit(command("a", 100) | command("b", 1))
    repo.write(command("a", 104))
    done = invoke("main", "--threshold", "5%")
    assert done.exit_code == 0
    assert "+4.0%" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Passed: 1 same, 1 unchanged")
    assert invoke("main", "-k", "nothing").exit_code == 3


@pytest.mark.parametrize(
    "words",
    [("--threshold", text) for text in ("2", "0.5", "-1%", "nan", "2%%", "")] + [("--accept", " ")],
)
def test_bad_options_are_refused(repo, invoke, words):
    repo.commit()
    with pytest.raises(InputError, match=words[0]):
        invoke("main", *words)


def test_two_compilers_on_one_commit(repo, invoke, tmp_path):
    zig = Path(find_spec("ziglang").origin).with_name("zig")
    other = tmp_path / "zig"
    other.write_text(
        f"#!{sys.executable} -S\nimport os, sys\n"
        f"os.execv({str(zig)!r}, [{str(zig)!r}, *(a.replace('-O3', '-O0') for a in sys.argv[1:])])"
    )
    other.chmod(0o755)
    repo.commit(kernel())
    done = invoke("HEAD", "--arch", "gfx942", "--base-compiler", str(other), "--json")
    (case,) = read_comparison(done.stdout, "stdout").cases
    assert case.verdict == "untimed"
    assert any("scratch" in reason for reason in case.reasons)


def test_the_confirm_command(repo):
    record_step(repo, command("a", 100), command("a", 200), runner="mine")
    elsewhere = repo.perfsuite("confirm")
    assert (elsewhere.code, "not measured" in elsewhere.out) == (3, True)
    done = repo.perfsuite("confirm", "--runner", "mine", "--json")
    (finding,) = done.json["findings"]
    assert (done.code, finding["state"], finding["cause"]) == (0, "confirmed", "code")
    assert finding["results"][0]["case"] == "a:default"
