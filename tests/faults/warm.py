"""Does once what each run of nub would do at its start. Long campaigns fork from here."""

import asyncio
import functools
import gc
import importlib
import os
import pkgutil
import tempfile
from pathlib import Path
from unittest import mock

import pydantic
from lsprotocol import converters

import nub_lsp
from tests.support.driver import Driver
from tests.support.endpoint import ScriptedEndpoint, call
from tests.support.project import Project

UNUSED = ("__main__", ".windows", ".keeper", ".lfs_filter", ".mcp.", ".cli.chat")


def _build(model):
    for subclass in model.__subclasses__():
        if subclass.__module__.startswith("nub_lsp."):
            subclass.model_rebuild(raise_errors=False)
            _build(subclass)


async def _take_a_turn(folder, endpoint):
    """Load the libraries, and compile the patterns, that are only needed in a turn."""
    nub = Driver(Project(folder / "project", folder, endpoint), yes=True)
    calls = [
        call("write", path="f", content="old\n"),
        call("edit", path="f", old_string="old", new_string="new"),
        call("bash", command="sleep 0"),
        call("grep", pattern="new"),
    ]
    await nub.ask("go", calls, "done")
    await nub.api.aclose()


converters.get_converter = functools.cache(converters.get_converter)
converters.get_converter()
for module in pkgutil.walk_packages(nub_lsp.__path__, "nub_lsp."):
    if not any(part in module.name for part in UNUSED):
        importlib.import_module(module.name)
_build(pydantic.BaseModel)
with (
    tempfile.TemporaryDirectory(dir="/tmp") as home,
    mock.patch.dict(os.environ, HOME=home, TMPDIR=home),
    ScriptedEndpoint() as scripted,
):
    asyncio.run(_take_a_turn(Path(home), scripted))
tempfile.tempdir = None  # each run has its own
gc.freeze()
