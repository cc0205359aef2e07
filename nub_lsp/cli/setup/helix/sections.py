"""A TOML file as a list of its sections, each of which is edited alone.

Given a whole file, tomlkit gathers scattered `[[language]]` tables in one place, and so moves
them away from their comments.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit

BOM = "\ufeff"

Key = tuple[str, ...]


class Sections:
    def __init__(self, text: str) -> None:
        """Split a file at its headers. Raise TOMLDecodeError if it is not valid."""
        self._bom = BOM if text.startswith(BOM) else ""  # Helix allows one, and tomllib does not
        text = text.removeprefix(BOM)
        tomllib.loads(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._sections = [""]
        for part in re.split(r"^(?=[ \t]*\[)", text, flags=re.MULTILINE):
            if part.lstrip(" \t").startswith("[") and _is_valid(self._sections[-1]):
                self._sections.append("")
            self._sections[-1] += part

    def __str__(self) -> str:
        return "".join(self._sections)

    def __bytes__(self) -> bytes:
        return (self._bom + str(self)).encode()

    def get(self, key: Key) -> Any:
        return _at(tomllib.loads(str(self)), key)

    def append(self, section: str) -> None:
        if self._sections[-1][-1:] not in ("", "\n"):
            self._sections[-1] += self._newline
        if str(self):  # a blank line sets it apart
            self._sections[-1] += self._newline
        self._sections.append(section.replace("\n", self._newline))

    def set(self, key: Key, value: Any) -> None:
        """Set a key in the table that is there, however that is spelt, or else in a new one."""
        for depth in range(len(key) - 1, 0, -1):
            if depth < len(key) - 1 and not self._is_sealed(key[: depth + 1]):
                continue
            for index, section in enumerate(self._sections):
                table = _at(tomllib.loads(section), key[:depth])
                if isinstance(table, dict) and len(_header(section)) <= depth:
                    for name in reversed(key[depth + 1 :]):
                        value = {name: value}
                    document = self._parse(index)
                    _at(document, key[:depth])[key[depth]] = _inline(value)
                    self.replace(index, document)
                    return
        self.append(f"[{'.'.join(key[:-1])}]\n{key[-1]} = {_inline(value).as_string()}\n")

    def remove(self, key: Key) -> None:
        for index, section in reversed(list(enumerate(self._sections))):
            if _header(section)[: len(key)] == key:
                self.drop(index)
            elif _at(tomllib.loads(section), key) is not None:
                document = self._parse(index)
                while True:
                    del _at(document, key[:-1])[key[-1]]
                    key = key[:-1]
                    if _at(document, key) or len(key) <= len(_header(section)):
                        break
                self.replace(index, document)
                if key and not _at(document, key) and "#" not in document.as_string():
                    self.drop(index)
                return

    def array(self, name: str) -> Iterator[tuple[int, tomlkit.TOMLDocument, Any]]:
        """Yield each table of `[[name]]` with its section, the last first.

        In this order, dropping a section moves none that is still to come.
        """
        for index, section in reversed(list(enumerate(self._sections))):
            if isinstance(tomllib.loads(section).get(name), list):
                document = self._parse(index)
                for table in list(_at(document, (name,))):
                    yield index, document, table

    def header(self, index: int) -> Key:
        """Return a section's key. It is empty for the top of the file, and beyond its end."""
        return _header("".join(self._sections[index : index + 1]))

    def replace(self, index: int, document: tomlkit.TOMLDocument) -> None:
        text = document.as_string() + _trailer(self._sections[index])
        self._sections[index] = text if self._newline == "\n" else re.sub(r"\r?\n", "\r\n", text)

    def drop(self, index: int) -> None:
        """Remove a section, with the blank line before it."""
        before = re.sub(r"(?<=\n)\r?\n\Z", "", self._sections[index - 1])
        self._sections[index - 1] = before + _trailer(self._sections.pop(index))
        if not self._sections[0].strip():
            self._sections[0] = ""

    def _parse(self, index: int) -> tomlkit.TOMLDocument:
        section = self._sections[index]
        return tomlkit.parse(section.removesuffix(_trailer(section)))

    def _is_sealed(self, key: Key) -> bool:
        """Tell whether no header can add to a key, as it is within an inline table."""
        return self.get(key) is None and not _is_valid(f"{self}\n[{'.'.join(key)}]")


def _is_valid(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _trailer(section: str) -> str:
    """Return the blank lines and comments at a section's end, which belong to the next one."""
    found = re.search(r"^(?:[ \t]*(?:#.*)?\r?\n)*\Z", section, re.MULTILINE)
    return found[0] if found and _is_valid(section[: found.start()]) else ""


def _header(section: str) -> Key:
    line = section.partition("\n")[0].strip()
    table: Any = tomllib.loads(line) if line.startswith("[") else {}
    key: Key = ()
    while isinstance(table, dict) and table:
        ((name, table),) = table.items()
        key += (name,)
    return key


def _at(table: Any, key: Key) -> Any:
    for name in key:
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({name: _inline(inner) for name, inner in value.items()})
    return table
