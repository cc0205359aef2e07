"""Knows where package managers keep what they install and download."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nub_lsp.platform.places import user_cache_folder
from nub_lsp.platform.programs import installed

_INSTALLED = (
    r"/(site-packages|dist-packages|node_modules|lib/python3\.\d+t?|lib/ruby|lib/rustlib"
    r"|\.?cargo/(registry/src|git/checkouts)|go/pkg/mod|\.m2/repository)(/|$)"
    r"|^/usr/(local/)?(include|go/src)(/|$)"
)


def is_installed_dependency(real_path: Path) -> bool:
    """Tell whether a file is a part of an installed library, which is free to read."""
    return bool(re.search(_INSTALLED, real_path.as_posix()))


def package_caches() -> Iterator[Path]:
    """Yield the caches that exist, and those that an installed program would create."""
    home, cache = Path.home(), user_cache_folder()
    cargo = _from_variable("CARGO_HOME", home / ".cargo")
    caches = [
        ("uv", _from_variable("UV_CACHE_DIR", cache / "uv")),
        ("pip", _from_variable("PIP_CACHE_DIR", cache / "pip")),
        ("poetry", _from_variable("POETRY_CACHE_DIR", cache / "pypoetry")),
        ("npm", _from_variable("npm_config_cache", home / ".npm")),
        ("pnpm", cache / "pnpm"),
        ("pnpm", home / ".local" / "share" / "pnpm" / "store"),
        ("yarn", cache / "yarn"),
        ("bun", home / ".bun" / "install" / "cache"),
        ("deno", _from_variable("DENO_DIR", cache / "deno")),
        ("cargo", cargo / "registry"),
        ("cargo", cargo / "git"),
        ("go", _from_variable("GOCACHE", cache / "go-build")),
        ("go", _from_variable("GOMODCACHE", home / "go" / "pkg" / "mod")),
        ("mvn", home / ".m2" / "repository"),
        ("gradle", home / ".gradle" / "caches"),
        ("ccache", cache / "ccache"),
    ]
    for program, folder in caches:
        if os.path.isdir(folder) or installed(program):
            yield folder


def _from_variable(name: str, default: Path) -> Path:
    chosen = os.environ.get(name, "")
    return Path(chosen) if os.path.isabs(chosen) else default
