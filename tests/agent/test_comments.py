import pytest

from nub_lsp.agent.api import comments_in, task_for_comment
from tests.support.endpoint import call


@pytest.mark.parametrize(
    ("line", "left"),
    [
        *((f"  {start} nub: do it", "") for start in ("#", "//", "--", ";;", "%", '"', "'", "REM")),
        ("x = 1  # nub: do it", "x = 1\n"),
        ("f(/* nub: do it */ x)", "f( x)\n"),
        ("  <!-- nub: do it --> <p>", "  <p>\n"),
        ("(* nub: do it *)", ""),
        ("{/* nub: do it */}", ""),
    ],
)
async def test_any_comment_syntax(nub, project, endpoint, line, left):
    path = project.write("f", f"a\n{line}\nb\n")
    (comment,) = comments_in(path.read_text())
    endpoint.script(call("write", path="other", content=""), "ok")
    nub.session.submit(task_for_comment(path, comment, path.read_text()))
    await nub.ended()
    assert project.sent("user")[0].startswith("do it\n")
    assert path.read_text() == f"a\n{left}b\n"


@pytest.mark.parametrize(
    "line", ['"nub: Allow",', "nub: x", "# the nub: of it", "a//nub:x", "# nub:"]
)
def test_these_are_no_instructions(line):
    assert list(comments_in(line)) == []


@pytest.mark.parametrize(
    ("replies", "left"),
    [
        (["Which way?"], 2),
        ([call("edit", path="f", old_string="a\n# nub: x", new_string="b"), "ok"], 1),
    ],
)
async def test_no_comment_goes_whose_work_is_not_done(nub, project, endpoint, replies, left):
    path = project.write("f", text := "a\n# nub: x\n# nub: x\n")
    endpoint.script(*replies)
    nub.session.submit(task_for_comment(path, next(comments_in(text)), text))
    await nub.ended()
    assert path.read_text().count("nub:") == left
