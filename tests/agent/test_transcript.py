"""The transcript's items, live and after the session is opened again."""

from tests.support.endpoint import Failure, call


def reopened(start_agent):
    later = start_agent()
    later.session.switch(None)
    return later.items


async def test_a_failed_check_is_still_shown(nub, start_agent, project):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "echo broken; exit 1"')
    await nub.attempt("go", call("write", path="a.txt", content=""), "All is well.", "It is.")
    items = reopened(start_agent)
    assert [item.kind for item in items] == ["user", "call", "reply", "check", "reply", "error"]
    assert items[3].status == "failed"
    assert "broken" in items[3].text


async def test_a_call_keeps_its_title_whatever_the_order_of_its_arguments(
    nub, start_agent, project
):
    project.write("a.txt", "OLD-TEXT")
    await nub.tool("edit", old_string="OLD-TEXT", path="a.txt", new_string="new")
    edit = reopened(start_agent)[1]
    assert (edit.title, edit.paths) == ("edit a.txt", (str(project / "a.txt"),))


async def test_a_message_lists_its_attachments_and_keeps_its_error(nub, start_agent, project):
    project.write("a.txt", "one\n")
    await nub.attempt("see @a.txt", Failure(400, {"error": {"message": "no good"}}))
    message, error = reopened(start_agent)
    assert (message.text, message.attachments) == ("see @a.txt", ("a.txt",))
    assert "no good" in error.text


async def test_a_commands_table_has_rows(nub):
    await nub.ask("/help")
    assert ("/new", "start a new session") in [row for each in nub.items[1:] for row in each.rows]
