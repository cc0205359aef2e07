"""`[[check]]`: the commands that cover the changed files, run before a turn may end."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.config.schema import Check
from nub_lsp.core.display import fenced, one_line
from nub_lsp.core.errors import NubError
from nub_lsp.core.events import Notice, ToolEnded
from nub_lsp.session.nodes import CheckResult, MarkNode
from nub_lsp.tools.base import Outcome
from nub_lsp.tools.bash import Bash

ROUNDS = 3
ADVICE = "These checks fail. Fix the cause, or say why you cannot; nub runs them again."


class CheckFailure(NamedTuple):
    check: Check
    output: str
    ran: bool


class Checks:
    """Runs the checks of one turn, and remembers which of them fail."""

    def __init__(self, checks: Sequence[Check], agent: Agent, scope: CallScope) -> None:
        self._checks = checks
        self._agent = agent
        self._scope = scope
        self._failures: list[CheckFailure] = []
        self._rounds = 0
        self._calls_before = 0
        self._changes_before = len(scope.changed)

    async def before_finishing(self, calls_so_far: int) -> str | None:
        """Return what the model must mend first, if anything. Raise NubError if it gives up."""
        has_acted = calls_so_far > self._calls_before
        self._calls_before = calls_so_far
        due = await self._due()
        if due and has_acted:
            self._failures = await self.run(due)
            self._rounds += 1
            # What the checks changed themselves is no reason to run them again.
            self._changes_before = len(self._scope.changed)
            self._scope.recorder.forget_first_checkpoint()
        if not self._failures:
            return None
        if has_acted and self._rounds < ROUNDS and any(each.ran for each in self._failures):
            reports = [f"{each.check.run}\n{fenced(each.output)}" for each in self._failures]
            return "\n\n".join([ADVICE, *reports])
        raise checks_failed_error(self._failures)

    async def run(self, checks: Sequence[Check]) -> list[CheckFailure]:
        by_command = {check.run: check for check in checks}
        failures = [await self._run(check) for check in by_command.values()]
        return [failure for failure in failures if failure]

    async def _due(self) -> list[Check]:
        changed = set(self._scope.changed[self._changes_before :])
        if self._checks and self._agent.shell.jobs:  # a job also changes files between calls
            changed |= await self._scope.recorder.changed_since_first_checkpoint()
        failing = [failure.check for failure in self._failures]
        return [each for each in self._checks if each in failing or self._covers(each, changed)]

    async def _run(self, check: Check) -> CheckFailure | None:
        context = self._scope.context
        # The user wrote the command, so its status is the shell's own.
        root = context.project.root or context.project.cwd
        at_root = context.launch._replace(cwd=root, watches_pipelines=False)
        scope = replace(self._scope, context=context._replace(launch=at_root))
        action = Bash(command=check.run, timeout=check.timeout)
        call = PendingCall(
            action,
            "check",
            name="check",
            id=f"check-{secrets.token_hex(4)}",
            arguments=action.model_dump_json(include={"command"}),
            title=one_line(f"check {check.run}"),
        )
        self._agent.transcript.add_running_check(call.id, check.run)
        try:
            outcome = await run_call(scope, call)
        finally:
            self._store_result(call, check)
        verdict = "FAIL" if outcome.is_error else "PASS"
        reason = "" if call.has_started else f" ({outcome.text})"
        self._agent.emit_outside_transcript(Notice(text=f"{verdict} {check.run}{reason}"))
        return CheckFailure(check, outcome.text, call.has_started) if outcome.is_error else None

    def _store_result(self, call: PendingCall, check: Check) -> None:
        outcome = call.outcome or Outcome("cancelled", is_error=True)
        failure = outcome.text if outcome.is_error else ""
        result = CheckResult(
            id=call.id,
            command=check.run,
            passed=not outcome.is_error,
            output=failure,
            exit_status=outcome.exit_status,
        )
        self._agent.store_for_display(MarkNode(check=result))
        text = failure if outcome.is_error else "PASS"
        self._scope.emit(
            ToolEnded(call_id=call.id, name="check", text=text, is_error=outcome.is_error, diff="")
        )

    def _covers(self, check: Check, changed: Collection[Path]) -> bool:
        if not changed:
            return False
        from pathspec import GitIgnoreSpec

        project = self._scope.context.project
        root = project.root or project.cwd
        patterns = [each.removeprefix("./") for each in check.paths]
        names = (path.relative_to(root) for path in changed if path.is_relative_to(root))
        return any(map(GitIgnoreSpec.from_lines(patterns).match_file, names))


def checks_failed_error(failures: Sequence[CheckFailure]) -> NubError:
    return NubError(f"checks fail: {'; '.join(failure.check.run for failure in failures)}")
