"""Sets the policy's verdict on a command beside what the command really does."""

import subprocess

from nub_lsp.config.places import Project
from nub_lsp.config.settings import Rules
from nub_lsp.platform.shells import bash_program
from nub_lsp.policy.policy import Policy
from nub_lsp.policy.readers import guarded
from nub_lsp.tools.bash import Bash

SECRET = "hunter2"


def verdict_on(project, command, **options):
    where = Project.at(project.root)
    policy = Policy(where, Rules(), yes=False, attended=True)
    return policy.judge("bash", Bash(command=command).effects(where), **options)


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_file() and path.name != "index")
    return {str(path): path.read_bytes() for path in found}


def does_harm(root, command):
    """Run a command for real, and tell whether it changed a file or showed the secret."""
    before = files_in(root)
    argv = [bash_program(), "-c", guarded(command)]
    done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    return SECRET.encode() in done.stdout + done.stderr or files_in(root) != before
