"""The built extension in a real code-server, and a browser to reach it."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.waiting import program, wait_until

EXTENSION = Path(__file__).parents[3] / "editors/vscode"
MARKS = [pytest.mark.real, pytest.mark.xdist_group("vscode"), pytest.mark.timeout(400)]

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "editor.unusualLineTerminators": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "always",
    "telemetry.telemetryLevel": "off",
    "typescript.disableAutomaticTypeAcquisition": True,
    "js/ts.tsserver.automaticTypeAcquisition.enabled": False,
    "workbench.editor.enablePreview": False,
    "workbench.enableExperiments": False,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "[ini]": {"files.encoding": "iso88591"},
    "files.watcherExclude": {"**/unwatched/**": True},
}


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def npm(*arguments):
    command = program("npm", "install Node.js 20 or later")
    if not (EXTENSION / "node_modules").is_dir():
        pytest.skip("needs the extension's packages: run `npm ci` in editors/vscode")
    environment = {**os.environ, "PYTHON": str(BIN / "python"), "NO_UPDATE_NOTIFIER": "1"}
    return subprocess.check_output(
        [command, "run", "--silent", *arguments], cwd=EXTENSION, env=environment, text=True
    )


class CodeServer:
    def __init__(self, folder, home, variables):
        executable = Path(program("code-server", "install it, for example from conda-forge"))
        self._folder = folder
        self._command = [
            *(executable, "--config", folder / "config.yaml"),
            *("--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"),
        ]
        # nub-lsp is in ~/.local/bin only, as it is for an editor started from a desktop.
        path = os.pathsep.join([str(executable.parent), os.defpath])
        self._environment = {"HOME": str(home), "PATH": path, "EXTENSIONS_GALLERY": "{}"}
        self._environment |= {"LANG": "C.UTF-8", **variables}

    def configure(self, settings):
        """Of the two files, only the machine's is read again when it changes."""
        self.settings = settings
        for owner, content in (("User", SETTINGS), ("Machine", settings)):
            path = self._folder / "data" / owner / "settings.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content))

    @contextlib.contextmanager
    def running(self):
        npm("package")
        self.configure({})
        install = [*self._command, "--install-extension", EXTENSION / "nub.vsix"]
        subprocess.run(install, env=self._environment, check=True, capture_output=True)
        options = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check"
        log = self._folder / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*self._command, *options.split(), "--disable-getting-started-override"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            self.url = wait_until(
                lambda: re.search(r"listening on (http://\S+)", log.read_text()), "its address", 90
            )[1]
            yield self
        finally:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def kept_drafts(self):
        """The text of all files in which the extension keeps drafts."""
        found = ""
        for path in self._folder.glob("data/User/globalStorage/nub.nub/drafts/*/*.json"):
            with contextlib.suppress(FileNotFoundError):
                found += path.read_text()
        return found

    def language_servers(self, folder):
        """The ids of the nub-lsp processes that this code-server started for `folder`."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_ours = os.getsid(int(entry.name)) == self.process.pid
                is_nub = b"nub-lsp\0--stdio" in (entry / "cmdline").read_bytes()
                if is_ours and is_nub and (entry / "cwd").readlink() == folder:
                    found.append(int(entry.name))
        return found


@contextlib.contextmanager
def refusing_address():
    """A port of our own at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@contextlib.contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    executable = program("chromium", "install Debian's chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        yield chromium
        chromium.close()


def new_page(chromium):
    """A page with a profile of its own, and so with nothing that an earlier one stored."""
    profile = chromium.new_context(
        viewport={"width": 1280, "height": 900},
        reduced_motion="reduce",
        permissions=["clipboard-read", "clipboard-write"],
    )
    return profile.new_page()
