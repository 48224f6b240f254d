import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from perfsuite.report.markdown import code, code_block, table, text

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_~[]()<>|\\&#@!$:-+=. \na1",
    *("```", "<!--", "-->", "&amp;", "@team", "#12", "GH-12", "www.a.b", "http://a.b", ":smile:"),
    *("<b>", "[a](b)", "1. ", "---", "\\|"),
]
untrusted = st.lists(st.sampled_from(PIECES), max_size=10).map("".join).filter(str.strip)
examples = settings(max_examples=200, deadline=None, derandomize=True, database=None)


def shown(inline):
    """What a reader sees, provided that it is all text or code."""
    parts = [part for part in inline.children if part.content not in ("<code>", "</code>")]
    parts = [part for part in inline.children if part.type != "html_inline" or part in parts]
    assert {part.type for part in parts} <= {"text", "code_inline"}
    linkable = "".join(part.content for part in parts if part.type == "text")
    assert not re.search(r"[@#]\w|GH-\d|www\.|://|:smile:", linkable)
    return "".join(part.content for part in parts).replace("\u200b", "")


@examples
@given(untrusted, st.sampled_from([text, code]))
def test_text_shows_as_typed_in_a_paragraph_and_in_a_cell(typed, make_safe):
    safe = make_safe(typed)
    opening, paragraph, _ = PARSER.parse(safe)
    cells = [t for t in PARSER.parse(table(["a", "b"], [[safe, "end"]])) if t.type == "inline"]
    assert opening.type == "paragraph_open"
    assert shown(paragraph) == shown(cells[2]) == " ".join(typed.split())
    assert shown(cells[3]) == "end"
    assert "<!--" not in safe


@examples
@given(untrusted)
def test_nothing_ends_a_code_block_early(typed):
    (block,) = PARSER.parse(code_block(typed))
    assert block.content.replace("\u200b", "").splitlines() == typed.splitlines()
    assert "<!--" not in block.content


def test_control_codes_are_replaced():
    assert text("a\x1b\u202e\udc80b") == "a???b"
