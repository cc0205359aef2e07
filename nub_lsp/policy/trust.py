"""Holds back the parts of a cloned configuration that could do harm, until they are approved."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.layers import Layers
from nub_lsp.config.mcp import McpServer
from nub_lsp.config.schema import BUILT_IN_TOOLS, Layer, Mode, Permissions, Profile
from nub_lsp.config.settings import BUILT_IN_PROFILES, Rules, Settings, fold
from nub_lsp.core.display import harmless
from nub_lsp.core.record import Json
from nub_lsp.policy.approvals import Grant


@dataclass(frozen=True)
class Vetted:
    settings: Settings  # without what is withheld
    withheld: list[Grant]
    endpoint_withheld: bool


def vet(layers: Layers, approved: Callable[[Grant], bool]) -> Vetted:
    gate = _Gate(layers.user, approved)
    files = [layers.user, *(gate.admit(*foreign) for foreign in layers.foreign.items())]
    settings = replace(fold(files, layers.overrides), warnings=layers.warnings)
    return Vetted(settings, gate.withheld, gate.endpoint_withheld)


@dataclass
class _Gate:
    user: Layer
    approved: Callable[[Grant], bool]
    withheld: list[Grant] = field(default_factory=list)
    endpoint_withheld: bool = False
    source: str = ""

    def admit(self, source: str, layer: Layer) -> Layer:
        """Names each key that passes, so that a new one cannot slip through unconsidered."""
        self.source = source
        endpoints = tuple(filter(self._endpoint, layer.endpoint))
        self.endpoint_withheld |= endpoints != layer.endpoint
        default = layer.default_profile
        return Layer(
            model=layer.model,
            compaction_model=layer.compaction_model,
            effort=layer.effort,
            max_steps=layer.max_steps,
            default_profile=default if default and self._key("default_profile", default) else None,
            endpoint=endpoints,
            mcp=tuple(filter(self._server, layer.mcp)),
            permissions=self._permissions("permissions", layer.permissions),
            profile=dict(self._profiles(layer.profile)),
        )

    def _passes(self, description: str, value: object) -> bool:
        digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
        grant = Grant(kind="setting", text=f"{description} in {self.source}", digest=digest)
        if self.approved(grant):
            return True
        self.withheld.append(grant)
        return False

    def _key(self, key: str, value: object) -> bool:
        return self._passes(f"{key} = {json.dumps(value)}", value)

    def _endpoint(self, endpoint: Endpoint) -> bool:
        value = endpoint.model_dump(mode="json", exclude={"caps"}, exclude_unset=True)
        variables = ", ".join(_variables_in(value))
        sending = f", sending it ${variables}" if variables else ""
        return self._passes(f'endpoint "{endpoint.name}" at {endpoint.base_url}{sending}', value)

    def _server(self, server: McpServer) -> bool:
        """Names only, as a value may be a secret. The digest still covers the values."""
        facts = {
            "in the folder": [server.cwd] if server.cwd else [],
            "setting": list(server.env),
            "with the headers": list(server.headers),
            "logging in at": [server.oauth.issuer] if server.oauth else [],
            "given your": [f"${name}" for name in server.variables],
        }
        way = f"at {server.target}" if server.url else f"running `{server.target}`"
        details = [f"{label} {', '.join(items)}" for label, items in facts.items() if items]
        description = ", ".join([f'mcp server "{server.name}" {way}', *details])
        return self._passes(harmless(description).replace("\n", r"\n") + ",", server.identity)

    def _profiles(self, profiles: dict[str, Profile]) -> Iterable[tuple[str, Profile]]:
        for name, profile in profiles.items():
            key = f"profile.{name}"
            if name not in (*self.user.profile, *BUILT_IN_PROFILES):
                permissions = self._permissions(f"{key}.permissions", profile.permissions)
                yield name, profile.model_copy(update={"permissions": permissions})
            elif self._key(key, profile.model_dump(mode="json", exclude_unset=True)):
                yield name, profile

    def _permissions(self, table: str, wanted: Permissions | None) -> Permissions | None:
        if wanted is None:
            return None
        kept: Json = {"deny_bash": wanted.deny_bash}
        kept["deny_paths"] = [
            pattern
            for pattern in wanted.deny_paths
            if not pattern.startswith("!") or self._key(f"{table}.deny_paths", [pattern])
        ]
        for key, value in (("allow_bash", wanted.allow_bash), ("pass_env", wanted.pass_env)):
            if not value or self._key(f"{table}.{key}", value):
                kept[key] = value
        for tool, mode in wanted.modes.items():
            if not self._loosens(tool, mode) or self._key(f"{table}.{tool}", mode):
                kept[tool] = mode
        return Permissions.model_validate(kept)

    def _loosens(self, key: str, mode: Mode) -> bool:
        if mode == "deny":
            return False
        rules = Rules.of([self.user.permissions])
        names = (*BUILT_IN_TOOLS, *(name for modes in rules.modes for name in modes))
        touched = [key, *(name for name in names if fnmatchcase(name, key) or _is_glob(key, name))]
        current = {rules.mode(name) for name in touched}
        if "edit" in touched and not any("write" in modes for modes in rules.modes):
            current.add(rules.mode("write"))
        if mode == "ask":
            return "deny" in current
        auto_by_default = key in BUILT_IN_TOOLS and key != "bash"
        return not current <= ({"auto", None} if auto_by_default else {"auto"})


def _is_glob(*keys: str) -> bool:
    """Whether all are globs. Two globs may overlap, and we do not try to prove otherwise."""
    return all(set(key) & set("*?[") for key in keys)


def _variables_in(value: object) -> Iterable[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _variables_in(inner)
    elif isinstance(value, str) and value.startswith("env:"):
        yield value.removeprefix("env:")
