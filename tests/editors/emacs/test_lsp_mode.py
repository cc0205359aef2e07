"""Real Emacs with lsp-mode on ruff's server, and nub as its add-on."""

import json
import os
from pathlib import Path

import pytest

from tests.editors.emacs.rig import Emacs, configure, emacs_program
from tests.support import journey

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


def test_the_whole_agent(project):
    emacs_program()
    if not list(PACKAGES.glob("lsp-mode-*")):
        pytest.skip("needs lsp-mode: install Debian's elpa-lsp-mode")
    newer = os.environ.get("NUB_TEST_LSP_MODE")  # the folder of another version
    folders = " ".join(json.dumps(str(each)) for each in (newer, *PACKAGES.iterdir()) if each)
    configure(project, journey.prepare(project, "emacs"), LSP_MODE.format(folders=folders))
    with WithLspMode(project, "calc.py") as emacs:
        journey.fix_the_bug(emacs, project)
        journey.revert_the_hunk(emacs, project)
        journey.steer_deny_answer_and_cancel(emacs, project)
        assert emacs.lisp("(length nub--servers)") == 0
        assert not emacs.lisp('(buffer-modified-p (get-buffer "chat.md"))')
    with WithLspMode(project, "calc.py") as emacs:
        journey.resume(emacs, project)
