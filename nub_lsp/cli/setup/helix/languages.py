"""Adds nub to each language in Helix's `languages.toml`, as no entry stands for all of them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomlkit

from nub_lsp.cli.setup.helix.installed import default_servers
from nub_lsp.cli.setup.helix.sections import Sections
from nub_lsp.cli.setup.programs import bundled, server_program
from nub_lsp.platform.programs import program_name

CHAT = "nub-chat"
SERVERS = "language-servers"
SERVER = ("language-server", "nub")
COMMAND = (*SERVER, "command")
SCROLL = (*SERVER, "environment", "NUB_SCROLL_CHAT")

Servers = list[Any]  # names, or tables with a name


async def add_to_languages(languages: Sections) -> None:
    own = _own_servers(languages)
    shipped = _shipped_languages()
    defaults = await _defaults([name for name in shipped | own if own.get(name) is None])
    command = str(languages.get(COMMAND) or "nub-lsp")
    # Any other program is the user's own way to start it.
    if program_name(Path(command)) == "nub-lsp" and languages.get(COMMAND) != server_program():
        languages.set(COMMAND, server_program())
    if languages.get(SCROLL) is None:
        languages.set(SCROLL, "1")
    for index, document, table in languages.array("language"):
        if SERVERS in table:
            if "nub" not in _names(table[SERVERS]):
                table[SERVERS].append("nub")
        elif table["name"] in defaults or "scope" in table:
            table[SERVERS] = _array([*defaults.get(table["name"], ()), "nub"])
        else:
            print(f"Left out {table['name']}: Helix did not tell which servers it has by default.")
        languages.replace(index, document)
    if CHAT not in own:
        text = _shipped_text()
        start = text.index(f'[[language]]\nname = "{CHAT}"')
        languages.append(text[start : text.index("\n\n", start) + 1])
    for name in shipped:
        if name not in own and name in defaults:
            servers = _array([*defaults[name], "nub"]).as_string()
            languages.append(f'[[language]]\nname = "{name}"\n{SERVERS} = {servers}\n')


async def remove_from_languages(languages: Sections) -> None:
    defaults = await _defaults(_own_servers(languages))
    languages.remove(SERVER)
    for index, document, table in languages.array("language"):
        if "nub" not in (names := _names(table.get(SERVERS, ()))):
            continue
        del table[SERVERS][names.index("nub")]
        # Without the list, the language follows Helix's defaults again.
        default = defaults.get(table["name"], [] if "scope" in table else None)
        if table[SERVERS] == default and not table[SERVERS].trivia.comment:
            del table[SERVERS]
        languages.replace(index, document)
        following = languages.header(index + 1)
        has_subtables = len(following) > 1 and following[0] == "language"
        is_bare = list(table) == ["name"] and "#" not in document.as_string()
        if table["name"] == CHAT or (is_bare and not has_subtables):
            languages.drop(index)


def what_is_missing(languages: Sections) -> str | None:
    own = _own_servers(languages)
    if missing := [name for name, servers in own.items() if "nub" not in _names(servers or [])]:
        return f"nub is no server for {', '.join(missing)}; run `nub setup helix`"
    if not own.keys() & {CHAT, "markdown"}:
        return "nub is no server for its chat document; run `nub setup helix`"
    return None


def is_language(table: object) -> bool:
    match table:
        case {"name": str(), **rest}:
            return isinstance(rest.get(SERVERS, []), list)
    return False


async def _defaults(names: Collection[str]) -> dict[str, Servers]:
    """Return the servers that the installed Helix gives those languages that it knows."""
    shipped = {name: servers[:-1] for name, servers in _shipped_languages().items()}
    if (told := await default_servers(names)) is None:
        return shipped
    # Its report does not say where a server is limited to some features.
    return told | {name: each for name, each in shipped.items() if _names(each) == told.get(name)}


def _own_servers(languages: Sections) -> dict[str, Servers | None]:
    return {table["name"]: table.get(SERVERS) for table in languages.get(("language",)) or ()}


def _shipped_text() -> str:
    return (bundled("helix") / "languages.toml").read_text(encoding="utf-8")


def _shipped_languages() -> dict[str, Servers]:
    found = _own_servers(Sections(_shipped_text()))
    return {name: servers for name, servers in found.items() if servers and name != CHAT}


def _names(servers: Servers) -> list[str]:
    return [each.get("name", "") if isinstance(each, dict) else each for each in servers]


def _array(servers: Servers) -> Any:
    array = tomlkit.array()
    array.extend(servers)
    return array
