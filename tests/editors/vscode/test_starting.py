import contextlib
import os
import re
import signal
import threading
from pathlib import Path

import httpx
from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.editors.vscode.window import Window
from tests.support.endpoint import Reply, call

pytestmark = MARKS


def files_with(text, folder):
    for parent, _, names in os.walk(folder):
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            with contextlib.suppress(FileNotFoundError):  # the editor's own files come and go
                if text.encode() in path.read_bytes():
                    yield path


def test_settings_reach_the_server(code, project, endpoint):
    code.configure(
        {
            "nub.effort": "low",
            "nub.compactionModel": "small",
            "nub.maxSteps": 9,
            "nub.permissions": {"glob": "deny"},
        }
    )
    code.ask(call("glob", pattern="*"))
    assert endpoint.requests[0]["reasoning_effort"] == "low"
    assert "glob" in project.sent("tool")[-1]
    expect(code.log.locator(".tool.failed")).to_be_visible()


def test_a_missing_or_broken_server_is_explained_and_the_message_is_kept(code, project):
    path = project.home / "elsewhere/nub-lsp"
    code.configure({"nub.server.path": "~/elsewhere/nub-lsp"})
    code.shows("nub-lsp was not found")
    code.shows("uv tool install")
    expect(code.status).to_contain_text("not installed")
    code.send("my words")
    expect(code.toasts).to_contain_text("the server is not running")
    expect(code.input).to_have_value("my words")

    project.write(path, "#!/bin/sh\necho no python here >&2\n").chmod(0o755)
    code.button("Look again").click()
    code.shows("did not start")

    project.write(path, f"#!/bin/sh\necho $$ > {path}.pid\nexec sleep 300\n")
    code.button("Restart").click()
    code.until(lambda: project.peek(f"{path}.pid").endswith("\n"), "a program that never answers")
    code.send("more words")
    path.unlink()
    path.symlink_to(project.home / ".local/bin/nub-lsp")
    code.run("nub: Restart Server")
    expect(code.input).to_have_value("more words")
    code.ask()
    assert not Path("/proc", path.with_suffix(".pid").read_text().strip()).exists()


def test_a_crashed_server_comes_back_with_the_conversation(code, project, endpoint):
    project.write("crash.txt", "")
    code.open("crash.txt")
    code.keys.type("unsaved")
    endpoint.script("Remembered.", Reply("Cut short", gate=threading.Event()))
    code.send("remember this")
    code.shows("Remembered.")
    code.send("and this", "Alt+Enter")
    code.shows("Cut short")
    code.send("still queued", "Alt+Enter")
    expect(code.status).to_contain_text("queued: 1")

    os.kill(code.language_server(), signal.SIGKILL)
    code.shows("was restarted")
    expect(code.input).to_have_value("still queued")
    code.until_idle()
    expect(code.log.get_by_role("article")).to_have_text(
        ["remember this", "Remembered.", "and this", "Cut short"]
    )
    code.shows("interrupted")
    code.ask(call("read", path="crash.txt"))
    assert project.sent("assistant")[0] == "Remembered."
    assert "unsaved" in project.sent("tool")[-1]


def test_a_server_that_keeps_crashing_stays_down_until_it_is_restarted(code, project):
    code.language_server()
    killed = set()

    def kill_another():
        if "idle" in code.status.inner_text():
            for process in set(code.server.language_servers(project.root)) - killed:
                killed.add(process)
                os.kill(process, signal.SIGKILL)
        return "stopped" in code.status.inner_text()

    code.until(kill_another, "the extension to give up")
    code.shows("The server has stopped")
    assert code.server.language_servers(project.root) == []
    code.button("Restart").click()
    code.ask()


def test_with_no_model_it_asks_for_a_key_and_keeps_it_secret(code, project, provider):
    key = "sk-test-0123456789abcdef"
    (project.home / ".config/nub/config.toml").unlink()
    with code.restarting():
        code.run("nub: Restart Server")
    code.send("hello")
    code.button("Set API key").click()
    code.option("anthropic").click()
    code.picker.locator("input[type=password]").fill(key)
    with code.restarting():
        code.keys.press("Enter")
    code.shows("What shall we work on?")
    expect(code.input).to_have_value("hello")

    provider.script(Reply("Hello back.", usage=(100_000, 1_000, 0)))
    code.input.press("Enter")
    code.shows("Hello back.")
    assert provider.headers[-1]["x-api-key"] == key
    expect(code.status).to_have_text(re.compile(r"idle · \$0\.\d+"))
    assert list(files_with(key, project.root.parent)) == []
    code.until_idle()

    code.run("nub: New Session")
    code.shows("What shall we work on?")
    code.run("nub: Forget API Key…")
    with code.restarting():
        code.option("ANTHROPIC_API_KEY").click()
    expect(code.button("Default model")).to_be_enabled()
    code.send("again")
    code.button("Open config.toml").click()
    expect(code.editor).to_contain_text("[[endpoint]]")


def test_with_no_model_it_offers_to_sign_in(code, project, provider, issuer):
    (project.home / ".config/nub/config.toml").unlink()
    with code.restarting():
        code.run("nub: Restart Server")
    code.send("hello")
    code.button("Sign in").click()
    code.button("Continue with ChatGPT").click()
    notice = code.chat.locator(".notice", has_text=issuer.origin).inner_text()
    httpx.get(issuer.agree(re.search(r"http\S+", notice)[0]), trust_env=False)
    code.shows("logged in to chatgpt")

    provider.script("Hello back.")
    expect(code.input).to_have_value("hello")
    code.input.press("Enter")
    code.shows("Hello back.")
    assert provider.headers[-1]["authorization"] == f"Bearer {issuer.access_tokens[0]}"
    code.send("/logout chatgpt")
    code.shows("logged out of chatgpt")


def test_it_starts_only_in_a_trusted_folder_and_a_project_cannot_name_the_program(code, project):
    folder = project.root.parent / "cloned"
    program = project.write(folder / "nub-lsp", f"#!/bin/sh\ntouch {folder}/ran\n")
    program.chmod(0o755)
    project.write(folder / ".vscode/settings.json", f'{{"nub.server.path": "{program}"}}')
    with code.page.context.new_page() as page:
        other = Window(page, code.server, project)
        other.load(folder, trust="No, I don't trust")
        expect(other.status).to_contain_text("restricted")
        other.show_chat()
        assert code.server.language_servers(folder) == []
        other.button("Manage Workspace Trust").click()
        page.get_by_role("button", name="Trust", exact=True).click()
        other.until_idle()
        assert len(code.server.language_servers(folder)) == 1
    assert sorted(path.name for path in folder.iterdir()) == [".vscode", "nub-lsp"]
