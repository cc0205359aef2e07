"""Holds back the parts of a cloned configuration that could do harm, until they are approved."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.hooks import Hook
from nub_lsp.config.imported.settings_files import SettingsFile
from nub_lsp.config.language_server import LanguageServerEntry
from nub_lsp.config.layers import Layers
from nub_lsp.config.mcp import McpServer
from nub_lsp.config.schema import BUILT_IN_TOOLS, Layer, Mode, Permissions, Profile
from nub_lsp.config.settings import BUILT_IN_PROFILES, Rules, Settings, fold
from nub_lsp.core.display import escape_controls, without_password
from nub_lsp.core.record import Json
from nub_lsp.policy.approvals import Grant
from nub_lsp.policy.imported import with_imported

_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL", re.IGNORECASE)


class TrustedSettings(NamedTuple):
    settings: Settings  # without what is withheld
    withheld: list[Grant]
    endpoint_withheld: bool


def vet(layers: Layers, approved: Callable[[Grant], bool]) -> TrustedSettings:
    """Fold the layers into settings, leaving out what needs an approval and has none."""
    gate = _Gate(layers.user, approved)
    files = [layers.user, *(gate.admit(*foreign) for foreign in layers.foreign.items())]
    settings = fold(files, layers.overrides)._replace(warnings=layers.warnings)
    settings = with_imported(settings, [gate.admit_imported(file) for file in layers.imported])
    return TrustedSettings(settings, gate.withheld, gate.endpoint_withheld)


@dataclass(eq=False)
class _Gate:
    """Lets the harmless and the approved parts of a layer through, and lists the others."""

    user: Layer
    approved: Callable[[Grant], bool]
    withheld: list[Grant] = field(default_factory=list)
    endpoint_withheld: bool = False
    source: str = ""

    def admit(self, source: str, layer: Layer) -> Layer:
        """Return what passes of a layer. Each key is named here, so a new one cannot slip by."""
        self.source = source
        endpoints = tuple(filter(self._admits_endpoint, layer.endpoint))
        self.endpoint_withheld |= endpoints != layer.endpoint
        default_profile = layer.default_profile or None
        if default_profile and not self._admits_key("default_profile", default_profile):
            default_profile = None
        max_cost = min(layer.max_cost, self.user.max_cost or math.inf) if layer.max_cost else None
        return Layer(
            model=layer.model,
            compaction_model=layer.compaction_model,
            effort=layer.effort,
            max_steps=layer.max_steps,
            max_cost=max_cost,
            default_profile=default_profile,
            endpoint=endpoints,
            mcp=tuple(filter(self._admits_server, layer.mcp)),
            check=tuple(each for each in layer.check if self._admits_key("check", each.run)),
            hook=tuple(filter(self._admits_hook, layer.hook)),
            language_server=tuple(filter(self._admits_language_server, layer.language_server)),
            permissions=self._permissions("permissions", layer.permissions),
            profile=dict(self._profiles(layer.profile)),
        )

    def admit_imported(self, file: SettingsFile) -> SettingsFile:
        """Return what passes of another program's file. Its deny and ask rules always do."""
        self.source = file.name
        may_allow = not file.allow or self._admits_key("permissions.allow", sorted(file.allow))
        hooks = list(filter(self._admits_hook, file.hooks))
        waiting = [hook.title for hook in file.hooks if hook not in hooks]
        if not may_allow:
            waiting.append("the allow rules")
        notes = [f"{each}: not approved; `nub trust` approves it" for each in waiting]
        allow = file.allow if may_allow else {}
        return replace(file, allow=allow, hooks=hooks, passed_over=file.passed_over + notes)

    def _admits_hook(self, hook: Hook) -> bool:
        value = hook.model_dump(mode="json", exclude={"timeout"}, exclude_defaults=True)
        return self._passes(f"{hook.title} running `{hook.command}`", value)

    def _passes(self, description: str, value: object) -> bool:
        digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
        text = escape_controls(f"{description} in {self.source}").replace("\n", r"\n")
        grant = Grant(kind="setting", text=text, digest=digest)
        if self.approved(grant):
            return True
        self.withheld.append(grant)
        return False

    def _admits_key(self, key: str, value: object) -> bool:
        return self._passes(f"{key} = {json.dumps(value)}", value)

    def _admits_endpoint(self, endpoint: Endpoint) -> bool:
        value = endpoint.model_dump(mode="json", exclude={"caps"}, exclude_unset=True)
        variables = ", ".join(f"${name}" for name in _variables_in(value))
        facts = {
            "at": endpoint.base_url and without_password(endpoint.base_url),
            "of the provider": endpoint.preset,
            "through the proxy": endpoint.proxy and without_password(endpoint.proxy),
            "trusting the certificates of": endpoint.ca_file,
            "adding to each request": endpoint.body and json.dumps(endpoint.body),
            "running for its key": endpoint.api_key_command and f"`{endpoint.api_key_command}`",
            "sending it": variables,
        }
        details = ", ".join(f"{label} {fact}" for label, fact in facts.items() if fact)
        return self._passes(f'endpoint "{endpoint.name}" {details}'.strip(), value)

    def _admits_server(self, server: McpServer) -> bool:
        # A variable can make any program run other code, so all but secrets are shown.
        facts = {
            "in the folder": [server.cwd] if server.cwd else [],
            "setting": [k if _SECRET.search(k) else f"{k}={v}" for k, v in server.env.items()],
            "with the headers": list(server.headers),
            "trusting the certificates of": [server.ca_file] if server.ca_file else [],
            "logging in at": [server.oauth.issuer] if server.oauth else [],
            "given your": [f"${name}" for name in server.variables],
        }
        way = f"at {server.target}" if server.url else f"running `{server.target}`"
        details = [f"{label} {', '.join(items)}" for label, items in facts.items() if items]
        description = ", ".join([f'mcp server "{server.name}" {way}', *details])
        return self._passes(description + ",", server.identity)

    def _admits_language_server(self, entry: LanguageServerEntry) -> bool:
        description = f'language server "{entry.name}" running `{entry.command_line}`'
        return self._passes(description, entry.model_dump(mode="json"))

    def _profiles(self, profiles: dict[str, Profile]) -> Iterable[tuple[str, Profile]]:
        for name, profile in profiles.items():
            key = f"profile.{name}"
            if name not in (*self.user.profile, *BUILT_IN_PROFILES):
                permissions = self._permissions(f"{key}.permissions", profile.permissions)
                yield name, profile.model_copy(update={"permissions": permissions})
            elif self._admits_key(key, profile.model_dump(mode="json", exclude_unset=True)):
                yield name, profile

    def _permissions(self, table: str, wanted: Permissions | None) -> Permissions | None:
        if wanted is None:
            return None
        kept: Json = {"deny_bash": wanted.deny_bash, "deny_hosts": wanted.deny_hosts}
        kept["deny_paths"] = [
            pattern
            for pattern in wanted.deny_paths
            if not pattern.startswith("!") or self._admits_key(f"{table}.deny_paths", [pattern])
        ]
        for key in ("allow_bash", "allow_hosts", "pass_env"):
            value = getattr(wanted, key)
            if not value or self._admits_key(f"{table}.{key}", value):
                kept[key] = value
        # The sandbox is looser in one way: it spares commands their prompts.
        mine = Rules.of([self.user.permissions])
        changes_sandbox = wanted.sandbox not in (None, mine.sandbox)
        if changes_sandbox and self._admits_key(f"{table}.sandbox", wanted.sandbox):
            kept["sandbox"] = wanted.sandbox
        if not wanted.sandbox_network or self._admits_key(f"{table}.sandbox_network", True):
            kept["sandbox_network"] = wanted.sandbox_network
        folders = wanted.sandbox_write
        if folders and self._admits_key(f"{table}.sandbox_write", folders):
            kept["sandbox_write"] = folders
        for tool, mode in wanted.modes.items():
            if not self._loosens(tool, mode) or self._admits_key(f"{table}.{tool}", mode):
                kept[tool] = mode
        return Permissions.model_validate(kept)

    def _loosens(self, key: str, mode: Mode) -> bool:
        """Tell whether a mode for a tool or glob would allow more than the user's own settings."""
        if mode == "deny":
            return False
        rules = Rules.of([self.user.permissions])
        names = (*BUILT_IN_TOOLS, *(name for modes in rules.modes for name in modes))
        touched = [
            key,
            *(name for name in names if fnmatchcase(name, key) or _are_globs(key, name)),
        ]
        current = {rules.mode(name) for name in touched}
        if "edit" in touched and not any("write" in modes for modes in rules.modes):
            current.add(rules.mode("write"))
        if "fetch" in touched and not any("fetch" in modes for modes in rules.modes):
            current.add(rules.mode("bash"))
        if mode == "ask":
            return "deny" in current
        auto_by_default = key in BUILT_IN_TOOLS and key not in ("bash", "fetch")
        return not current <= ({"auto", None} if auto_by_default else {"auto"})


def _are_globs(*keys: str) -> bool:
    """Tell whether all are globs. Two globs may overlap, and nub does not try to rule that out."""
    return all(set(key) & set("*?[") for key in keys)


def _variables_in(value: object) -> Iterable[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _variables_in(inner)
    elif isinstance(value, str) and value.startswith("env:"):
        yield value.removeprefix("env:")
