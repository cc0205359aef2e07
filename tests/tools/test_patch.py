import contextlib
import difflib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.text.patch_format import parse_patch
from nub_lsp.workspace.text.patching import ChunkNotFoundError, apply_chunks
from tests.support.endpoint import call
from tests.support.fuzzing import fuzz

FILES = {"a": "one\ntwo\n", "b": "bee\n", "c": "sea\n"}
EVERYTHING = """\
*** Update File: a
@@
-two
+2
*** Add File: new/d
+dee
*** Update File: b
*** Move to: moved/b
-bee
+B
*** Delete File: c"""


def patch(body):
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


def contents(project):
    paths = (path for path in project.root.rglob("*") if ".nub" not in path.parts)
    return {p.relative_to(project.root).as_posix(): p.is_file() and p.read_text() for p in paths}


@pytest.fixture
def files(project):
    for name, text in FILES.items():
        project.write(name, text)


@pytest.mark.parametrize(
    ("before", "chunks", "after"),
    [
        ("x\nf:\nx\n", "@@ f:\n-x\n+y", "x\nf:\ny\n"),
        ("A:\n f:\n x\nB:\n f:\n x\n", "@@ B:\n@@ f:\n- x\n+ y", "A:\n f:\n x\nB:\n f:\n y\n"),
        ("def f(a):\nx\n", "@@ def f\n def f(a):\n-x\n+y", "def f(a):\ny\n"),
        ("f:\na\nb\n", "@@ f:\n-a\n+1\n\n@@ f:\n-b\n+2", "f:\n1\n2\n"),
        ("x\nx\n", "@@ -1,2 +1,2 @@\n-x\n+y\n*** End of File", "x\ny\n"),
        ("a\nb\n", "@@\n+c", "a\nb\nc\n"),
        ("a\nb\n", "@@ a\n+c", "a\nc\nb\n"),
        ("a\n\nb\n", " a\n\n-b\n+c\n ", "a\n\nc\n"),
        ("a  \nb\n", " a\n-b\n+c", "a  \nc\n"),
        ("  x\nx\n", "-x\n+y", "  x\ny\n"),
        ("it\u2019s \u2014 so\nb\n", " it's - so\n-b\n+c", "it\u2019s \u2014 so\nc\n"),
        ("a\r\nb", "-b\r\n+c\r\n+d", "a\r\nc\r\nd"),
        ("*** Delete File: x\nb\n", " *** Delete File: x\n-b", "*** Delete File: x\n"),
        ("a\n", "-a\n+b\n*** Update File: f\n-b\n+c", "c\n"),
    ],
)
async def test_chunks_find_their_place(nub, project, before, chunks, after):
    project.write("f", before)
    result = await nub.tool("apply_patch", input=patch(f"*** Update File: f\n{chunks}"))
    assert (result.text, project.read("f")) == ("updated f", after)


@pytest.mark.usefixtures("files")
async def test_one_patch_does_everything_and_one_undo_takes_it_back(nub, project):
    project.permit('edit = "ask"')
    nub.person.answers = ["Allow"]
    result = await nub.tool("apply_patch", input=f"<<'EOF'\n{patch(EVERYTHING)}EOF")
    assert result.text == "updated a\ncreated new/d\nupdated b, and moved it to moved/b\ndeleted c"
    assert {name: text for name, text in contents(project).items() if text} == {
        "a": "one\n2\n",
        "new/d": "dee\n",
        "moved/b": "B\n",
    }
    (prompt,) = nub.person.asked
    assert all(line in prompt.detail for line in ("+2", "+dee", "rename to moved/b", "-sea"))
    under_review = {Path(each.path).name: each.kind for each in nub.all("changes")[-1].files}
    assert under_review == {"a": "edited", "d": "created", "b": "moved", "c": "deleted"}
    await nub.ask("/undo")
    assert contents(project) == FILES


@pytest.mark.parametrize(
    ("last", "complaint"),
    [
        ("*** Update File: e\n-eel\n+x", "The nearest text is:\n1\tell"),
        ("*** Update File: e\n@@ nowhere\n-ell\n+x", "nowhere"),
        ("*** Update File: e\n-ell\n+x\n@@ ell\n+y", "not after the chunk before"),
        ("*** Update File: missing\n-a\n+x", "does not exist"),
        ("*** Add File: e\n+x", "read all of it first"),
        ("*** Update File: e\n*** Move to: locked", "never overwrites"),
        ("*** Update File: e\n*** Move to: moved/b", "named twice"),
        ("*** Delete File: a", "conflict"),
        ("*** Add File: .env\n+x", "denied path"),
        ("*** Update File: e\n*** Move to: ../e", "outside the project"),
        ("*** Update File: e\nell", "malformed"),
        ("*** Update File: locked\n-key\n+x", "read-only"),  # these two fail only when written
        ("*** Update File: e\n*** Move to: locked/e", "cannot move"),
    ],
)
@pytest.mark.usefixtures("files")
async def test_if_one_file_fails_none_changes(nub, project, last, complaint):
    project.write("e", "ell\n")
    project.write("locked", "key\n").chmod(0o444)
    before = contents(project)
    result = await nub.tool("apply_patch", input=patch(f"{EVERYTHING}\n{last}"))
    assert (result.is_error, complaint in result.text) == (True, True), result.text
    assert contents(project) == before
    assert not any(event.files for event in nub.all("changes")[-1:])


async def test_a_file_that_is_deleted_and_added_keeps_its_mode_and_endings(nub, project):
    path = project.write("go", "old\r\n")
    path.chmod(0o755)
    mode = path.stat().st_mode
    await nub.tool("apply_patch", input=patch("*** Delete File: go\n*** Add File: go\n+new"))
    assert (path.read_bytes(), path.stat().st_mode) == (b"new\r\n", mode)


async def test_a_patch_goes_into_the_buffer_beside_the_users_typing(open_editor, project):
    editor = await open_editor()
    buffer = editor.open("a", "one\n")
    buffer.insert(0, "typed\n")
    await editor.ask("go", call("apply_patch", input=patch("*** Update File: a\n-one\n+1")), "ok")
    assert (buffer.text, project.read("a")) == ("typed\n1\n", "one\n")


@pytest.mark.parametrize(
    ("model", "caps", "is_offered"),
    [
        ("scripted", "", False),
        ("scripted", "patch = true", True),
        ("gpt-5.1-codex", "", True),
        ("gpt-6", "patch = false", False),
        ("gpt-oss-20b", "", False),
    ],
)
async def test_it_is_offered_in_place_of_the_others(start_agent, project, model, caps, is_offered):
    project.configure(caps=caps)
    nub = start_agent()
    await nub.ask("first", "ok")
    await nub.ask(f"/model test/{model}")
    await nub.ask("go", "ok")
    names = {tool["function"]["name"] for tool in project.endpoint.requests[-1]["tools"]}
    others = {"edit", "write", "move", "delete"}
    assert names & {"apply_patch", *others} == ({"apply_patch"} if is_offered else others)


async def test_the_responses_api_carries_it_as_plain_text(nub, project, endpoint):
    table = f'[[endpoint]]\nname = "t"\nbase_url = "{endpoint.url}"\napi = "responses"'
    project.write(project.home / ".config/nub/config.toml", f'model = "gpt-6"\n{table}')
    text = patch("*** Add File: a\n+é")
    await nub.tool("apply_patch", input=text)
    made, answered = endpoint.requests[-1]["input"][-2:]
    assert (made["type"], made["input"], project.read("a")) == ("custom_tool_call", text, "é\n")
    assert (answered["type"], answered["output"]) == ("custom_tool_call_output", "created a")


PIECES = (
    *("*** Begin Patch", "*** End Patch", "*** End of File", "*** Move to: b", "*** Move to:"),
    *("*** Add File: a", "*** Update File: a", " *** Delete File: a", "*** Update File:"),
    *("@@", "@@ a", "@@ -1 +1 @@", "", " ", " a", "-a", "+a", "-", "+", "\r", "EOF", "<<EOF"),
)
LINES = some.lists(some.sampled_from(["a", "b", " a", "", "@@", "*** End Patch", "\x0c", "+"]))


@fuzz
@given(some.lists(some.sampled_from(PIECES) | some.text(max_size=4), max_size=12), LINES)
def test_any_text_is_applied_or_refused_with_a_reason(pieces, lines):
    body = "\n".join(pieces)
    for text in (body, patch(body), patch(f"*** Update File: a\n{body}")):
        with contextlib.suppress(ToolError, ChunkNotFoundError):
            for section in parse_patch(text):
                assert section.path in text
                apply_chunks("\n".join(lines), section.chunks)


@fuzz
@given(LINES, LINES, some.integers(1, 3))
def test_a_patch_made_from_a_diff_leads_to_the_new_text(old, new, context):
    # A numbered line before each makes every chunk's place unique.
    old, new = (
        [part for n, line in enumerate(side) for part in (f"#{n}", line)] for side in (old, new)
    )
    if diff := list(difflib.unified_diff(old, new, n=context + 1, lineterm=""))[2:]:
        (section,) = parse_patch(patch("\n".join(["*** Update File: a", *diff])))
        before, after = ("".join(f"{line}\n" for line in side) for side in (old, new))
        assert apply_chunks(before, section.chunks) == after


async def test_replacing_a_link_does_not_overwrite_its_target(nub, project):
    project.write("a", "one\n")
    (project / "link").symlink_to("a")
    body = "*** Begin Patch\n*** Delete File: link\n*** Add File: link\n+new\n*** End Patch"
    assert "link is a link" in (await nub.tool("apply_patch", input=body)).text
    assert project.read("a") == "one\n"
