from tests.support.endpoint import Reply, call
from tests.support.waiting import until


async def test_a_choice_is_sent_in_any_case_and_a_message_can_be_taken_back(editor, project):
    await editor.say("make it", Reply(calls=[call("bash", command="touch x")], cost=0.5))
    await editor.shows("nub asks")
    await editor.say("allow", Reply("made", cost=0.5))
    await editor.shows("made", "_idle · test/scripted · $1.00 · context")
    assert (project / "x").exists()

    await editor.say("!expr 40 + 2")
    await editor.shows("42", "_idle")
    await editor.choose("nub: Rewind to", editor.chat)
    await editor.shows("Take back: make it")
    await editor.choose("nub: Take back: make it", editor.chat)
    await until(lambda: editor.typed == "make it", "the message in the input")


async def test_a_heading_stands_outside_the_code_blocks(editor):
    await editor.say("/help")
    await editor.shows("**Get work done:**\n\n```\n  /plan")


async def test_files_of_a_second_folder_are_completed(open_editor, project):
    other = project.write(project.home / "library/helpers.py", "")
    folders = [{"uri": each.as_uri(), "name": each.name} for each in (project.root, other.parent)]
    editor = await open_editor(workspaceFolders=folders)
    found = await editor.request("nub/complete", text="@help")
    assert [item["text"].replace('"', "") for item in found["items"]] == [f"@{other}"]
