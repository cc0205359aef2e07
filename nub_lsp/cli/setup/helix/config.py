"""nub's keys and auto-save in Helix's `config.toml`."""

from collections.abc import Iterator

from nub_lsp.cli.setup.helix.sections import Key, Sections
from nub_lsp.cli.setup.programs import bundled

AUTO_SAVE = ("editor", "auto-save", "after-delay")


def add_keys(config: Sections) -> None:
    for key, command in _shipped_keys():
        # The user may have bound the whole sequence of keys, or only its first ones.
        prefixes = [key[:end] for end in range(len(key), 2, -1)]
        bound = next(filter(None, map(config.get, prefixes)), None)
        if config.get(key) is None and (bound is None or isinstance(bound, dict)):
            config.set(key, command)
        elif bound != command:
            print(f"Left {' '.join(key[2:])} in {key[1]} mode as you have bound it.")


def add_auto_save(config: Sections) -> None:
    if config.get(AUTO_SAVE) is None:
        delay = _shipped_config().get(AUTO_SAVE)
        if isinstance(on_blur := config.get(AUTO_SAVE[:-1]), bool):  # short for `focus-lost`
            config.set(AUTO_SAVE[:-1], {"focus-lost": on_blur, AUTO_SAVE[-1]: delay})
        else:
            config.set(AUTO_SAVE, delay)


def remove_from_config(config: Sections) -> None:
    """Remove what is still as nub wrote it. nub's auto-save is known by its odd timeout."""
    for key, value in (*_shipped_keys(), (AUTO_SAVE, _shipped_config().get(AUTO_SAVE))):
        if config.get(key) == value:
            config.remove(key)


def _shipped_config() -> Sections:
    return Sections((bundled("helix") / "config.toml").read_text(encoding="utf-8"))


def _shipped_keys(key: Key = ("keys",)) -> Iterator[tuple[Key, object]]:
    for name, value in _shipped_config().get(key).items():
        if isinstance(value, dict):
            yield from _shipped_keys((*key, name))
        else:
            yield (*key, name), value
