"""Real Emacs with lsp-mode on ruff's server, and nub as its add-on."""

import json
import os
from pathlib import Path

import pytest

from tests.editors.emacs.rig import Emacs, configure, emacs_program
from tests.support import journey, languages
from tests.support.endpoint import call

pytestmark = [pytest.mark.real, pytest.mark.timeout(180)]

PACKAGES = Path("/usr/share/emacs/site-lisp/elpa-src")
LSP_MODE = """
(setq load-path (append '({folders}) load-path)
      lsp-client-packages nil lsp-auto-guess-root t lsp-enable-snippet nil
      lsp-completion-provider :none lsp-headerline-breadcrumb-enable nil)
(mapc #'require '(lsp-mode lsp-modeline lsp-lens lsp-headerline lsp-completion lsp-diagnostics))
(lsp-register-client (make-lsp-client :server-id 'ruff :major-modes '(python-mode)
                                      :new-connection (lsp-stdio-connection '("ruff" "server"))))
(add-hook 'python-mode-hook #'lsp)
"""


class WithLspMode(Emacs):
    def await_start(self):
        super().await_start()
        started = (
            "(vconcat (mapcar #'lsp--workspace-status (lsp--session-workspaces (lsp-session))))"
        )
        self.expect(lambda: self.lisp(started) == ["initialized"] * 2, "ruff and nub to start")

    def act(self, title):
        self.run("nub-code-actions")
        self.see("Select code action")
        self.type(title.replace(" ", "\x11 ") + "\r")


def lsp_mode_setup():
    emacs_program()
    if not list(PACKAGES.glob("lsp-mode-*")):
        pytest.skip("needs lsp-mode: install Debian's elpa-lsp-mode")
    newer = os.environ.get("NUB_TEST_LSP_MODE")  # the folder of another version
    folders = " ".join(json.dumps(str(each)) for each in (newer, *PACKAGES.iterdir()) if each)
    return LSP_MODE.format(folders=folders)


def test_a_change_is_finished_and_renamed_with_the_server_that_emacs_runs(project):
    with_ty = lsp_mode_setup().replace('("ruff"', f'("{languages.real_server("ty")}"')
    languages.commit_all(project, languages.PYTHON)
    configure(project, project.nub("setup", "emacs", "--yes").stdout, with_ty)
    rename = call("symbol", action="rename", name="add", path="shop.py", line=3, new_name="plus")
    project.endpoint.script(languages.mend_the_callers(".py"), rename, "Finished.")
    with WithLspMode(project, "calc.py") as emacs:
        emacs.type("\x13, b\r, c")
        emacs.see("add(a, b, c)")
        emacs.run("nub-finish")
        emacs.see_in_chat("Finished.", "idle")
        languages.check_finish_request(project, ".py")
        assert project.read("shop.py").endswith("'😀é', plus(1, 2, 0))  # add them\n")


def test_a_moved_buffer_follows_its_file_with_its_text(project):
    configure(project, journey.prepare(project, "emacs", with_task=False), lsp_mode_setup())
    with WithLspMode(project, "calc.py") as emacs:
        journey.move_an_unsaved_buffer(emacs, project)


def test_the_whole_agent(project):
    setup = lsp_mode_setup()
    configure(project, journey.prepare(project, "emacs"), setup)
    with WithLspMode(project, "calc.py") as emacs:
        journey.fix_the_bug(emacs, project)
        journey.revert_the_hunk(emacs, project)
        journey.steer_deny_answer_and_cancel(emacs, project)
        assert emacs.lisp("(length nub--servers)") == 0
        assert not emacs.lisp('(buffer-modified-p (get-buffer "chat.md"))')
    journey.until_servers_have_ended(project)
    with WithLspMode(project, "calc.py") as emacs:
        journey.resume(emacs, project)
