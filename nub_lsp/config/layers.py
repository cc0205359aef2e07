"""Gathers the layers. They are read anew for each turn, so a mended file needs no restart."""

import os
from typing import NamedTuple

from nub_lsp.config.imported.settings_files import SettingsFile, read_settings_files
from nub_lsp.config.mcp import SHARED_FILE
from nub_lsp.config.places import Project, config_home
from nub_lsp.config.reading import parse_layer, read_layer, read_shared_servers
from nub_lsp.config.schema import Layer, Permissions
from nub_lsp.core.record import Json

PROJECT_FILE = ".nub/config.toml"
_VARIABLES = {
    "model": "NUB_MODEL",
    "default_profile": "NUB_PROFILE",
    "effort": "NUB_EFFORT",
    "max_steps": "NUB_MAX_STEPS",
    "max_cost": "NUB_MAX_COST",
    "compaction_model": "NUB_COMPACTION_MODEL",
}


class Flags(NamedTuple):
    """The options of the command line that affect the settings."""

    model: str | None = None
    profile: str | None = None
    effort: str | None = None
    yes: bool = False
    trust: bool = False
    max_steps: int | None = None
    max_cost: float | None = None


class Layers(NamedTuple):
    """Every source of settings, sorted by how far it is trusted."""

    user: Layer
    foreign: dict[str, Layer]  # by source: what may have come with a clone
    overrides: tuple[Layer, ...]
    warnings: tuple[str, ...] = ()
    imported: tuple[SettingsFile, ...] = ()  # another program's


def read_layers(project: Project, editor: Json, flags: Flags) -> Layers:
    """Read each source of settings. Raise UsageError for a mistake in one of nub's own files."""
    foreign = {}
    warnings: list[str] = []
    if project.root:
        foreign[SHARED_FILE] = read_shared_servers(project.root / SHARED_FILE, warnings.append)
        foreign[PROJECT_FILE] = read_layer(project.root / PROJECT_FILE)
    # A further folder, or a project around, keeps its secrets and sets nothing else.
    others = {*project.folders[1:], *project.outer_roots} - {project.root, project.cwd}
    for folder in sorted(others):
        if theirs := read_layer(folder / PROJECT_FILE).permissions:
            denials = Permissions(
                deny_paths=theirs.deny_paths,
                deny_bash=theirs.deny_bash,
                deny_hosts=theirs.deny_hosts,
            )
            foreign[str(folder / PROJECT_FILE)] = Layer(permissions=denials)
    foreign["the editor's settings"] = parse_layer(editor, "the editor's settings")
    return Layers(
        user=read_layer(config_home() / "config.toml"),
        foreign=foreign,
        overrides=(
            _from_environment(),
            Layer(
                model=flags.model,
                default_profile=flags.profile,
                effort=flags.effort,
                max_steps=flags.max_steps,
                max_cost=flags.max_cost,
            ),
        ),
        warnings=tuple(warnings),
        imported=tuple(read_settings_files(project)),
    )


def _from_environment() -> Layer:
    data: Json = {key: os.environ.get(name) or None for key, name in _VARIABLES.items()}
    if url := os.environ.get("NUB_BASE_URL"):
        key = "env:NUB_API_KEY" if os.environ.get("NUB_API_KEY") else None
        data["endpoint"] = [{"name": "env", "base_url": url, "api_key": key}]
    return parse_layer(data, "the NUB_* variables")
