"""Rules for nub's source that neither ruff nor import-linter can check."""

import re
from pathlib import Path

import nub_lsp

SOURCE = Path(nub_lsp.__file__).parent


def files_with(pattern):
    paths = [path for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text("utf-8"))]
    return sorted(path.relative_to(SOURCE).as_posix() for path in paths)


def test_no_private_module_of_a_library_is_named():
    assert files_with(r"""(import |from |["'])(?!self\.)[a-z][\w.]*\._[a-z]""") == []


def test_no_name_is_imported_that_a_library_does_not_declare():
    assert files_with(r"import .*# type: ignore\[attr-defined") == []


def test_only_the_pipeline_runs_an_action():
    # `ReadSelection.run` calls the method that it overrides, within its own call.
    assert files_with(r"\.run\((\w+, )?[\w.]*context\b") == [
        "agent/calls/pipeline.py",
        "agent/selections.py",
    ]
