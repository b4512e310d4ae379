import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_agent.discover.syntax import MAX_BYTES, parse
from roster_agent.host.files.reader import UnreadableError

CLEAN = {"mcpServers": {"天气": {"command": "npx"}}}
TEXTS = {
    "json": json.dumps(CLEAN, ensure_ascii=False, indent=1),
    "jsonc": '// mine\n{"mcpServers": {/* x */\xa0"天气": {"command": "npx",},},\n} // end',
    "toml": '# mine\n[mcpServers."天气"]\ncommand = "npx"\n',
    "yaml": "# mine\nmcpServers:\n  天气:\n    command: npx\n",
    "markdown": "---\nmcpServers:\n  天气:\n    command: npx\n---\nYou are: helpful.\n",
}


@pytest.mark.parametrize("syntax", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(syntax, encoding, newline):
    assert parse(syntax, TEXTS[syntax].replace("\n", newline).encode(encoding)) == CLEAN


@pytest.mark.parametrize("text", ["", " \r\n", "\ufeff", "// all commented out\n/* {} */"])
def test_a_file_without_content_is_no_error(text):
    assert parse("jsonc", text.encode()) is None


def test_yaml_arguments_keep_their_spelling():
    assert parse("yaml", b"[1.10, no, 12:30, 007, false]") == ["1.10", "no", "12:30", "007", False]


@pytest.mark.parametrize("syntax", ["json", "jsonc", "toml", "yaml", "xml", "plist"])
def test_errors_quote_nothing(syntax):
    with pytest.raises(UnreadableError, match="not valid") as caught:
        parse(syntax, b'{"token": "canary-1" canary-2 [')
    assert "canary" not in caught.value.reason


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("json", '{\n"a": 1\n"b": 2\n}'),
        ("jsonc", '{ // c\n"a": 1\n"b": 2\n}'),
        ("toml", "a = 1\n\nb = = 2\n"),
        ("yaml", "a:\n  b: 1\n\tc: 2\n"),
        ("xml", "<a>\n<b>\n</a>\n"),
    ],
)
def test_an_error_names_its_line(syntax, text):
    with pytest.raises(UnreadableError, match=r"\(line 3\)"):
        parse(syntax, text.encode())


@given(
    st.sampled_from(list(MAX_BYTES)),
    st.sampled_from(["", *TEXTS.values()]),
    st.integers(0, 80),
    st.binary(max_size=40) | st.text("[]{}<>&*!:,\"'\\-=.\n a1").map(str.encode),
)
def test_no_bytes_crash_a_parser(syntax, text, at, noise):
    data = text.encode()
    with suppress(UnreadableError):
        parse(syntax, data[:at] + noise + data[at:])


@pytest.mark.parametrize(
    "text",
    [
        r'{"command": "C:\Users\ana\x"}',
        "{'a': 1}",
        "{a: 1}",
        "/* {}",
        '{"a": 1/**/2}',
        '{"a": 1,,}',
    ],
)
def test_what_no_client_accepts_is_a_problem_and_not_a_guess(text):
    with pytest.raises(UnreadableError, match="not valid JSON"):
        parse("jsonc", text.encode())


@given(st.lists(st.text('/*,]}"\\ \na')))
def test_comment_marks_inside_strings_are_text(values):
    text = "".join(f'/* "a, */ {json.dumps(value)}, // "]\n' for value in values)
    assert parse("jsonc", f"[{text}]".encode()) == values


def test_a_flood_of_comments_is_refused():
    with pytest.raises(UnreadableError, match="comments"):
        parse("jsonc", b"/**/ " * 100_001)


def test_past_prompts_are_not_kept_but_a_server_of_that_name_is():
    servers = {"mcpServers": {"history": {"command": "x"}}}
    state = json.dumps(servers | {"history": ["x" * MAX_BYTES["jsonc"]]})
    assert parse("json", state.encode()) == servers
