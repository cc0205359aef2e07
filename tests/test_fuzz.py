"""Our own parsers and mergers, on generated input. NUB_TEST_EXAMPLES sets how much."""

import contextlib
import itertools
import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as some

from nub_lsp.context import frontmatter
from nub_lsp.core.messages import UserMessage
from nub_lsp.lsp.rpc.framing import MessageSplitter
from nub_lsp.model.framing import Frames, Garbled
from nub_lsp.policy.script import parse
from nub_lsp.session import history, tree
from nub_lsp.session.session import Session
from nub_lsp.workspace.review.hunks import TrackedHunk, after_change, place, without
from nub_lsp.workspace.text.diff import changed_lines
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.lines import split_lines
from nub_lsp.workspace.text.merging import merge
from tests.support.fuzzing import fuzz, texts

pytestmark = pytest.mark.xdist_group("fuzz")  # Hypothesis takes seconds to warm up in a process

LINES = texts("a\n", "b\n", "c\n", "\n", "d")


@fuzz
@given(some.lists(some.text()), some.sampled_from(["\n", "\r\n", "\r"]), some.integers(1, 9))
def test_events_come_through_however_the_bytes_are_split(contents, ending, size):
    events = [{"text": each} for each in contents]
    encoded = (json.dumps(each, ensure_ascii=False) for each in events)
    lines = (f": ping{ending}data: {each}{ending * 2}" for each in encoded)
    data, frames = "".join(lines).encode(), Frames()
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    assert [*(event for chunk in chunks for event in frames.feed(chunk)), *frames.end()] == events


@fuzz
@given(
    texts("data:", "event: error", "\n", "\r", "{", "}", "[", "]", '"a"', ":", "1", "[DONE]", "é")
)
def test_any_stream_gives_objects_or_is_garbled(text):
    with contextlib.suppress(Garbled):
        frames = Frames()
        assert all(isinstance(each, dict) for each in [*frames.feed(text.encode()), *frames.end()])


@fuzz
@given(some.lists(some.tuples(texts("junk", "\r\n", ":"), some.binary())), some.integers(1, 99))
def test_messages_come_through_junk_however_the_bytes_are_split(messages, size):
    header = b"%sContent-Length: %d\r\nContent-Type: x\r\n\r\n%s"
    data = b"".join(header % (junk.encode(), len(body), body) for junk, body in messages)
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    splitter = MessageSplitter()
    assert [body for chunk in chunks for body in splitter.feed(chunk)] == [b for _, b in messages]


def open_session(path):
    return Session(path, warn=lambda _: None, on_add=lambda _: None)


@fuzz
@given(some.integers(0, 2000), some.integers(0, 200), some.binary(max_size=20))
def test_a_damaged_session_opens_with_its_other_lines(tmp_path_factory, start, length, junk):
    session = open_session(Session.new_path(tmp_path_factory.mktemp("sessions")))
    for number in range(12):
        session.add_message(UserMessage(text=f"<{number}>"))
    session.release()
    whole = session.path.read_bytes()
    damaged = whole[:start] + junk + whole[start + length :]
    session.path.write_bytes(damaged)
    intact = set(whole.split(b"\n")[1:-1]) & set(damaged.split(b"\n"))

    opened = open_session(session.path)
    opened.add_message(UserMessage(text="next"))
    opened.release()
    opened = open_session(session.path)
    found = [message.text for message in history.messages(opened.branch)]
    assert {json.loads(line)["message"]["text"] for line in intact} <= set(found)
    assert (found[-1], tree.rows(opened)[-1].head) == ("next", True)


@fuzz
@given(texts("---", "\n", "a", ":", " ", '"', "'", "\\", "#", ">", "|", "\t"), some.text())
def test_front_matter_never_costs_the_body(head, body):
    fields, rest = frontmatter.split(f"---\n{head}\n---\n{body}")
    assert rest.endswith(body)
    assert not any("\n" in value for value in fields.values())


SHELL = texts(
    *"ab ab '\";|&#=\\$()`{}*~!1-,@%^:<>   \n\t",
    '"a\\',
    "@{1}",
    "&&",
    "2>&1",
    ">&0x1",
    " 0>b",
    size=9,
)


@fuzz
@given(some.sampled_from(["a ", "_=", "1=", "é="]), SHELL)
def test_a_plain_command_runs_only_the_parts_that_we_saw(tmp_path_factory, start, rest):
    command = start + rest
    script = parse(command)
    if not script.plain or any(any(part.globs) for part in script.parts):
        return
    folder = tmp_path_factory.mktemp("shell")
    spy = "command_not_found_handle() { printf '%s\\0' \"$*\" > $BASHPID; }"
    text = f"PATH=/nowhere; {spy}\n{command}\nwait"
    subprocess.run(["bash", "-c", text], cwd=folder, capture_output=True, check=False)
    unannounced = (path for path in folder.iterdir() if path.name not in script.writes)
    ran = {path.read_bytes().decode().removesuffix("\0") for path in unannounced}
    assert ran <= {" ".join(part.words) for part in script.parts}


@fuzz
@given(
    some.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe"]),
    some.binary() | texts("a", "\r", "\n").map(str.encode),
)
def test_a_file_that_is_decoded_is_encoded_to_the_same_bytes(mark, data):
    if file := decode(mark + data):
        assert file.encode(file.text) == mark + data


@fuzz
@given(LINES, LINES)
def test_hunks_lead_from_one_text_to_the_other(old, new):
    lines = split_lines(old)
    for hunk in reversed(changed_lines(old, new)):
        lines[hunk.start : hunk.end] = split_lines(hunk.text)
    assert "".join(lines) == new


@fuzz
@given(LINES, LINES, some.integers(0, 20))
def test_a_merge_keeps_the_users_line_once(base, ours, line):
    lines = split_lines(base + "\n")
    merged = merge(base + "\n", ours, "".join([*lines[:line], "mine\n", *lines[line:]]))
    assert merged is None or merged.count("mine") == 1


@fuzz
@given(some.lists(LINES, min_size=2, max_size=5))
def test_reverting_all_of_nubs_edits_gives_the_first_text(versions):
    versions, hunks = [text + "\n" for text in versions], []
    for before, after in itertools.pairwise(versions):
        hunks = after_change(place(hunks, before, before), before, after, TrackedHunk(0, 0, "", ""))
    last = versions[-1]
    assert without(last, place(hunks, last, last)) == versions[0]
