"""The action that runs the hooks of one event, side by side."""

import asyncio
import json
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template

from pydantic import InstanceOf

from nub_lsp.agent.hooks.answers import Answers
from nub_lsp.agent.hooks.process import HookProcess, HookResult
from nub_lsp.agent.hooks.state import HookState
from nub_lsp.config.hooks import Hook
from nub_lsp.config.places import Project
from nub_lsp.core.display import one_line
from nub_lsp.core.events import Event, Notice, warning
from nub_lsp.core.record import Json, encodable
from nub_lsp.platform.shells import shell_argv
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.imported import PROJECT_VARIABLE
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.workspace.shell.shell import UNATTENDED

SLOW_SECONDS = 5  # then the user is told what the turn is waiting for
_EXPORT = re.compile(r"^[ \t]*(?:export|declare -x)[ \t]+(\w+)=(.*)", re.MULTILINE)


class RunHooks(Action):
    """Run trusted hooks, and collect what they ask for in `answers`."""

    tool = "hook"

    hooks: tuple[Hook, ...]
    given: Json
    variables: dict[str, str]
    answers: InstanceOf[Answers]
    state: InstanceOf[HookState]
    emit: Callable[[Event], None]

    def effects(self, project: Project) -> Effects:
        return Effects(opaque=True)

    async def run(self, context: ToolContext) -> Outcome:
        results = await asyncio.gather(*(self._run(hook, context) for hook in self.hooks))
        for hook, result in zip(self.hooks, results, strict=True):
            if result:
                self.answers.add(hook, result)
        return Outcome("")

    async def _run(self, hook: Hook, context: ToolContext) -> HookResult | None:
        """Return the result, with no key in it. A hook in the background has none."""
        process = await self._process(hook, context)
        given = encodable(json.dumps(self.given, ensure_ascii=False) + "\n").encode()
        watching = self.state.start(process.watch(given, hook.seconds))
        if hook.background:
            self.answers.in_background.append(process.result)
            process.result.add_done_callback(lambda done: self._warn(hook, done.result(), context))
            return None
        try:
            done, _ = await asyncio.wait([process.result], timeout=SLOW_SECONDS)
            if not done:
                self.emit(Notice(text=f"waiting for the hook `{one_line(hook.command)}`"))
            return _without_keys(await process.result, context)
        except asyncio.CancelledError:
            watching.cancel()
            await asyncio.wait([watching])
            raise

    async def _process(self, hook: Hook, context: ToolContext) -> HookProcess:
        launch, project = context.launch, context.project
        root = str(project.root or project.cwd)
        argv = shell_argv(hook.run)
        if hook.args is not None:
            argv = [PROJECT_VARIABLE.sub(lambda _: root, word) for word in (hook.run, *hook.args)]
        wrapper = await launch.words_before()
        environ = {**launch.environ, **UNATTENDED, **self.variables, "CLAUDE_PROJECT_DIR": root}
        return HookProcess([*wrapper, *argv], project.cwd, environ)

    def _warn(self, hook: Hook, result: HookResult, context: ToolContext) -> None:
        late = Answers()
        late.add(hook, _without_keys(result, context))
        for text in late.warnings:
            self.emit(warning(text))


def exports_in(file: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of a file's `export NAME=value` lines. Nothing in it is run."""
    exported: dict[str, str] = {}
    text = file.read_text(encoding="utf-8", errors="replace").replace("\0", "")
    for name, written in _EXPORT.findall(text):
        try:
            value = "".join(shlex.split(written)[:1])
        except ValueError:  # a value of several lines
            continue
        if not written.startswith("'"):
            value = Template(value).safe_substitute({**environ, **exported})
        exported[name] = value
    return exported


def _without_keys(result: HookResult, context: ToolContext) -> HookResult:
    redact = context.redact
    return result._replace(stdout=redact(result.stdout), stderr=redact(result.stderr))
