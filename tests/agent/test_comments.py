import pytest

from nub_lsp.agent.comments import comments_in, task_for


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
    endpoint.script("ok")
    nub.agent.submit(task_for(path, comment))
    await nub.ended()
    assert project.sent("user")[0].startswith("do it\n")
    assert path.read_text() == f"a\n{left}b\n"


@pytest.mark.parametrize(
    "line", ['"nub: Allow",', "nub: x", "# the nub: of it", "a//nub:x", "# nub:"]
)
def test_these_are_no_instructions(line):
    assert list(comments_in(line)) == []
