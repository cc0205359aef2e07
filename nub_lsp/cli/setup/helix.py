"""`nub setup helix`: adds nub to each language, as Helix has no way to name them all."""

import asyncio
import contextlib
import re
import shutil
import tempfile
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import tomlkit

from nub_lsp.cli.setup.changes import change_files
from nub_lsp.cli.setup.programs import bundled, server_program, version_of
from nub_lsp.cli.setup.sections import Key, Sections
from nub_lsp.config.places import config_home
from nub_lsp.core.errors import UsageError
from nub_lsp.workspace.disk import read_file
from nub_lsp.workspace.process import run_to_end

OLDEST = (25, 7)  # before it, `--health` names commands and not servers
CHAT, SERVERS = "nub-chat", "language-servers"
SERVER = ("language-server", "nub")
COMMAND = (*SERVER, "command")
SCROLL = (*SERVER, "environment", "NUB_SCROLL_CHAT")
AUTO_SAVE = ("editor", "auto-save", "after-delay")

Servers = list[Any]  # names, or tables with a name


async def set_up(yes: bool, undo: bool) -> int:
    try:
        return await (_undo if undo else _install)(yes)
    except tomllib.TOMLDecodeError:  # of a file as we would have changed it
        raise UsageError(
            f"a file in {_folder()} is laid out in a way that nub cannot change, so it was left "
            f"alone; copy what you need from {bundled('helix')}"
        ) from None


def is_set_up() -> bool:
    return b"nub" in (read_file(_folder() / "languages.toml") or b"")


async def check() -> str | None:
    languages = _read(path := _folder() / "languages.toml")
    command = languages.get(COMMAND)
    if not isinstance(command, str) or not shutil.which(command):
        return f"nub's command in {path} does not exist; remove it, and run `nub setup helix`"
    own = _own_servers(languages)
    if missing := [name for name, servers in own.items() if "nub" not in _names(servers or [])]:
        return f"nub is no server for {', '.join(missing)}; run `nub setup helix`"
    if not own.keys() & {CHAT, "markdown"}:
        return "nub is no server for its chat document; run `nub setup helix`"
    return await _version_problem()


async def _install(yes: bool) -> int:
    languages = _read(_folder() / "languages.toml")
    _read(_folder() / "config.toml")  # a fault in it must stop us before anything is changed
    await _add_to_languages(languages)
    if not await _propose(_file("languages.toml", languages) | _queries(), yes):
        return 3
    for offer, add in (
        ("Keys: Space n n opens the chat, and Alt-Enter sends.", _add_keys),
        ("Auto-save, of every buffer, so that commands see nub's edits.", _add_auto_save),
    ):
        config = _read(_folder() / "config.toml")
        before = str(config)
        add(config)
        if str(config) != before:
            print(f"\n{offer}")
            await _propose(_file("config.toml", config), yes)
    print(
        f"\n{await _version_problem() or 'Restart Helix, and pick `nub: Open chat` from Space a.'}"
    )
    return 0


async def _undo(yes: bool) -> int:
    languages, config = _read(_folder() / "languages.toml"), _read(_folder() / "config.toml")
    await _remove_from_languages(languages)
    _remove_from_config(config)
    wanted = _file("languages.toml", languages) | _file("config.toml", config)
    if not await change_files(wanted | dict.fromkeys(_queries()), yes):
        return 3
    with contextlib.suppress(OSError):
        for name in (f"runtime/queries/{CHAT}", "runtime/queries", "runtime"):
            (_folder() / name).rmdir()
    return 0


async def _propose(wanted: dict[Path, bytes | None], yes: bool) -> bool:
    for path, data in wanted.items():
        if data and path.suffix == ".toml" and not path.exists():  # or else it is shown as a diff
            print(data.decode())
    return await change_files(wanted, yes)


async def _add_to_languages(languages: Sections) -> None:
    own, shipped = _own_servers(languages), _shipped_languages()
    defaults = await _defaults([name for name in shipped | own if own.get(name) is None])
    command = str(languages.get(COMMAND) or "nub-lsp")
    # Any other program is the user's own way to start it.
    if Path(command).name == "nub-lsp" and languages.get(COMMAND) != server_program():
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
        text = (bundled("helix") / "languages.toml").read_text()
        start = text.index(f'[[language]]\nname = "{CHAT}"')
        languages.append(text[start : text.index("\n\n", start) + 1])
    for name in shipped:
        if name not in own and name in defaults:
            servers = _array([*defaults[name], "nub"]).as_string()
            languages.append(f'[[language]]\nname = "{name}"\n{SERVERS} = {servers}\n')


async def _remove_from_languages(languages: Sections) -> None:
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


def _add_keys(config: Sections) -> None:
    for key, command in _shipped_keys():
        bound = next(filter(None, (config.get(key[:end]) for end in range(len(key), 2, -1))), None)
        if config.get(key) is None and (bound is None or isinstance(bound, dict)):
            config.set(key, command)
        elif bound != command:
            print(f"Left {' '.join(key[2:])} in {key[1]} mode as you have bound it.")


def _add_auto_save(config: Sections) -> None:
    if config.get(AUTO_SAVE) is None:
        delay = _shipped_config().get(AUTO_SAVE)
        if isinstance(on_blur := config.get(AUTO_SAVE[:-1]), bool):  # short for `focus-lost`
            config.set(AUTO_SAVE[:-1], {"focus-lost": on_blur, AUTO_SAVE[-1]: delay})
        else:
            config.set(AUTO_SAVE, delay)


def _remove_from_config(config: Sections) -> None:
    """Only what is still as nub wrote it. Its odd timeout tells its auto-save from the user's."""
    for key, value in (*_shipped_keys(), (AUTO_SAVE, _shipped_config().get(AUTO_SAVE))):
        if config.get(key) == value:
            config.remove(key)


async def _defaults(names: Collection[str]) -> dict[str, Servers]:
    """The servers that the installed Helix gives these languages, where it knows them."""
    shipped = {name: servers[:-1] for name, servers in _shipped_languages().items()}
    if not (program := _program()) or await _version_problem():
        return shipped
    found, few_at_a_time = {}, asyncio.Semaphore(4)

    async def ask(name: str, nowhere: str) -> None:
        async with few_at_a_time:
            command = ["env", f"XDG_CONFIG_HOME={nowhere}", program, "--health", name]
            report = (await run_to_end(command, Path(nowhere)))[1].decode(errors="replace")
        report = re.sub(r"\x1b\[[\d;]*m", "", report)
        if listed := re.search(r"^Configured language servers:.*\n((?:  .*\n)*)", report, re.M):
            servers = re.findall(r"^  \S (\S+):", listed[1], re.M)
            # The report does not say where a server is limited to some features.
            is_as_shipped = name in shipped and _names(shipped[name]) == servers
            found[name] = shipped[name] if is_as_shipped else servers

    with tempfile.TemporaryDirectory() as nowhere:
        await asyncio.gather(*(ask(name, nowhere) for name in names if name[:1].isalnum()))
    return found


def _own_servers(languages: Sections) -> dict[str, Servers | None]:
    return {table["name"]: table.get(SERVERS) for table in languages.get(("language",)) or ()}


def _shipped_languages() -> dict[str, Servers]:
    found = _own_servers(_read(bundled("helix") / "languages.toml"))
    return {name: servers for name, servers in found.items() if servers and name != CHAT}


def _shipped_config() -> Sections:
    return _read(bundled("helix") / "config.toml")


def _shipped_keys(key: Key = ("keys",)) -> Iterator[tuple[Key, object]]:
    for name, value in _shipped_config().get(key).items():
        yield from (
            _shipped_keys((*key, name)) if isinstance(value, dict) else [((*key, name), value)]
        )


def _queries() -> dict[Path, bytes | None]:
    found = sorted(bundled("helix").glob("runtime/queries/*/*.scm"))
    return {_folder() / path.relative_to(bundled("helix")): path.read_bytes() for path in found}


def _names(servers: Servers) -> list[str]:
    return [each.get("name", "") if isinstance(each, dict) else each for each in servers]


def _array(servers: Servers) -> Any:
    array = tomlkit.array()
    array.extend(servers)
    return array


def _folder() -> Path:
    return config_home().with_name("helix")


def _read(path: Path) -> Sections:
    try:
        sections = Sections((read_file(path) or b"").decode())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}; mend that first") from None
    tables = sections.get(("language",)) or []
    if not isinstance(tables, list) or not all(map(_is_language, tables)):
        raise UsageError(f"in {path}, each [[language]] needs a name, and its servers in a list")
    return sections


def _is_language(table: object) -> bool:
    match table:
        case {"name": str(), **rest}:
            return isinstance(rest.get(SERVERS, []), list)
    return False


def _file(name: str, sections: Sections) -> dict[Path, bytes | None]:
    path, text = _folder() / name, str(sections)
    tomllib.loads(text)
    is_emptied = not text and read_file(path) != b"" and not path.is_symlink()
    return {path: None if is_emptied else bytes(sections)}


def _program() -> str | None:
    return shutil.which("hx") or shutil.which("helix")


async def _version_problem() -> str | None:
    version = await version_of(_program() or "hx")
    if version and version < OLDEST:
        return f"Helix is {version[0]}.{version[1]:02}; upgrade it, as nub needs 25.07 or later"
    return None
