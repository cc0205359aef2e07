"""The `[[language_server]]` table, and the servers that need none."""

import shlex
from collections.abc import Callable
from functools import cache

from pydantic import Field

from nub_lsp.config.path_pattern import PathPattern
from nub_lsp.config.section import Section

_PYTHON = "*.py *.pyi"
_TYPESCRIPT = "*.ts *.tsx *.mts *.cts *.js *.jsx *.mjs *.cjs"
# For each language, the first that is installed and starts is used.
_WELL_KNOWN = {
    "ty server": _PYTHON,
    "basedpyright-langserver --stdio": _PYTHON,
    "pyright-langserver --stdio": _PYTHON,
    "pylsp": _PYTHON,
    "jedi-language-server": _PYTHON,
    "typescript-language-server --stdio": _TYPESCRIPT,
    "tsc --lsp --stdio": _TYPESCRIPT,
    "gopls": "*.go",
    "rust-analyzer": "*.rs",
    "clangd": "*.c *.h *.cc *.cpp *.cxx *.hh *.hpp *.hxx",
    "lua-language-server": "*.lua",
}


class LanguageServerEntry(Section):
    """A program that speaks LSP on its standard streams, and the files that it knows about."""

    name: str = Field(min_length=1)
    command: str = Field(min_length=1, pattern="^[^\x00]*$")
    args: tuple[str, ...] = ()
    paths: tuple[PathPattern, ...] = Field(min_length=1)

    @property
    def command_line(self) -> str:
        return shlex.join([self.command, *self.args])

    def covers(self, relative_name: str) -> bool:
        return _matcher(self.paths)(relative_name)


@cache
def well_known_servers() -> tuple[LanguageServerEntry, ...]:
    entries = []
    for command_line, patterns in _WELL_KNOWN.items():
        command, *args = command_line.split()
        paths = tuple(patterns.split())
        entries.append(
            LanguageServerEntry(name=command, command=command, args=tuple(args), paths=paths)
        )
    return tuple(entries)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(each.removeprefix("./") for each in patterns).match_file
