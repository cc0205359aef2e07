"""Sorts a command's arguments into options and operands, by a list of the harmless options."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Option(NamedTuple):
    name: str
    value: str | None = None

    @property
    def words(self) -> list[str]:
        """Return the option as a program takes it."""
        if self.value is None:
            return [self.name]
        if self.name == "-NUM":
            return [f"-{self.value}"]
        if self.name.startswith("--"):
            return [f"{self.name}={self.value}"]
        return [self.name + self.value] if self.value else [self.name, ""]


class Arguments(NamedTuple):
    options: list[Option]
    operands: list[str]
    after_dashes: list[str]  # the operands that follow `--`

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def values(self, *names: str) -> list[str]:
        return [option.value or "" for option in self.options if option.name in names]


def option_names(listed: str) -> list[str]:
    """Return the bare names in a list of options."""
    return re.sub("[=?]", "", listed).split()


def split_arguments(words: Sequence[str], harmless: str) -> Arguments | None:
    """Return None if any option is not among the harmless ones.

    These are listed as `-a --all` for a plain option, `-n= --lines=` for one that needs a value,
    `--color?` for one that may have a value attached, and `-NUM` for a count such as `-5`.
    """
    known = set(harmless.split())
    arguments = Arguments([], [], [])
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        if word == "--":
            return arguments._replace(after_dashes=remaining)
        if word == "-" or not word.startswith("-"):
            arguments.operands.append(word)
        elif "-NUM" in known and re.fullmatch(r"-[0-9]+", word):
            arguments.options.append(Option("-NUM", word[1:]))
        else:
            read = _long_option if word.startswith("--") else _short_options
            options = read(word, remaining, known)
            if options is None:
                return None
            arguments.options.extend(options)
    return arguments


def _long_option(word: str, remaining: list[str], known: set[str]) -> list[Option] | None:
    name, equals, value = word.partition("=")
    if equals:
        return [Option(name, value)] if known & {f"{name}=", f"{name}?"} else None
    if f"{name}=" in known and remaining:
        return [Option(name, remaining.pop(0))]
    return [Option(name)] if known & {name, f"{name}?"} and "?" not in name else None


def _short_options(word: str, remaining: list[str], known: set[str]) -> list[Option] | None:
    options: list[Option] = []
    for position, letter in enumerate(word[1:], 2):
        name, attached = f"-{letter}", word[position:]
        if f"{name}=" in known and (attached or remaining):
            return [*options, Option(name, attached or remaining.pop(0))]
        if f"{name}?" in known:
            return [*options, Option(name, attached or None)]
        if name not in known:
            return None
        options.append(Option(name))
    return options
