"""`nub` in a fork of a process that has imported it, as the imports are most of a short run."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PRELOADED = ["tests.support.preload"]


def run(command, cwd, timeout):
    """Do as `subprocess.run` does with no input, and with the output captured as text."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = context.Process(target=_main, args=(command, cwd, dict(os.environ), outputs))
        with contextlib.chdir(command[0].parent):  # the server must not stay in a test's project
            process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        texts = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(command, process.exitcode, *texts)


def _main(command, cwd, environ, outputs):
    from nub_lsp.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environ)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = list(map(str, command))
    sys.exit(main())
