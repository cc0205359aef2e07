import pytest

pytestmark = pytest.mark.real


def test_a_users_command_is_completed_and_its_snippet_asks(chat, project):
    text = "---\ndescription: Fix an issue\nargument-hint: [number]\n---\n!`touch seen-$1` Fix $1."
    project.write(".claude/commands/mend.md", text)
    chat.type("/men")
    chat.see("[number] · Fix an issue")
    chat.press("Tab")
    chat.has_input("/mend")
    project.endpoint.script("mended")
    chat.send(" 7")
    chat.see("touch seen-7")
    chat.see("⚠ permission required")
    chat.press("y")
    chat.see("mended")
    assert project.sent("user")[0].endswith("Fix 7.")
