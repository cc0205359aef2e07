"""Loads and builds what nearly every run of nub would, once for all the runs of `forked.py`."""

import importlib

import anyio
from pydantic import BaseModel

MODULES = (
    *("nub_lsp.cli.main", "nub_lsp.cli.dispatch", "nub_lsp.agent.commands.registry"),
    *("nub_lsp.model.remote", "nub_lsp.policy.command_rules", "tests.support.forked"),
    *("nub_lsp.workspace.review.pending", "nub_lsp.workspace.changes.comparison"),
    *("nub_lsp.tools.symbols.breakage", "nub_lsp.workspace.shell.job"),
    *("nub_lsp.policy.simple_script", "nub_lsp.model.printed_calls"),
    *("httpcore", "pathspec", "rapidfuzz", "sqlite3", "tree_sitter_bash"),
)


def build_models(base):
    for model in base.__subclasses__():
        model.model_rebuild()
        build_models(model)


for name in MODULES:
    importlib.import_module(name)
anyio.run(anyio.sleep, 0)  # which loads its backend
build_models(BaseModel)
