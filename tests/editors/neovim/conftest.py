import contextlib
import threading

import pytest

from tests.editors.neovim.rig import Neovim


@pytest.fixture
def start(project):
    """Starts Neovim with the plugin. No test may leave a Lua error behind."""
    with contextlib.ExitStack() as stack:
        started = []

        def start(*files, **options):
            started.append(stack.enter_context(Neovim(project, *files, **options)))
            return started[-1]

        yield start
        for nvim in started:
            if nvim.exit_status is None:
                nvim.press("Escape")
                assert not [line for line in nvim.messages if "traceback" in line], nvim.messages


@pytest.fixture
def gate():
    return threading.Event()
