"""The environment variables that nub sets for itself, and keeps from the programs it starts."""

import os
from collections.abc import Mapping

_set_by_nub: set[str] = set()


def disable_pydantic_plugins() -> None:
    """Keep pydantic from searching every package for plugins, and from showing them messages."""
    name = "PYDANTIC_DISABLE_PLUGINS"
    if name not in os.environ:
        os.environ[name] = "__all__"
        _set_by_nub.add(name)


def for_children(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without nub's own, which would change how a user's program runs."""
    return {name: value for name, value in environ.items() if name not in _set_by_nub}
