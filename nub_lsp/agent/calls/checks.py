"""`[[check]]`: the commands that cover the changed files, run before a turn may end."""

import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.calls.permission import enforce_verdict
from nub_lsp.config.schema import Check
from nub_lsp.core.display import fenced, one_line
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.events import Emit, Notice, ToolEnded, ToolOutput, ToolStarted
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.bash import Bash

ROUNDS = 3


class CheckFailure(NamedTuple):
    check: Check
    output: str
    ran: bool = True


class Checks:
    """Those of one turn."""

    def __init__(self, checks: Sequence[Check], context: ToolContext, emit: Emit) -> None:
        self._checks = checks
        self._context = context
        self._emit = emit
        self._failures: list[CheckFailure] = []
        self._rounds = 0
        self._calls_before = 0

    async def before_finishing(self, calls_so_far: int) -> str | None:
        """What the model must mend first, if anything. Raises NubError when the turn ends red."""
        has_acted, self._calls_before = calls_so_far > self._calls_before, calls_so_far
        recorder = self._context.files.recorder
        if self._checks and self._context.shell.jobs:
            await recorder.notice_jobs()
        changed = recorder.changed
        failing = [failure.check for failure in self._failures]
        due = [each for each in self._checks if each in failing or self._covers(each, changed)]
        if due and has_acted:
            self._failures = await self.run(due)
            self._rounds += 1
            recorder.forget_changes()  # also of what the checks changed themselves
        if not self._failures:
            return None
        if has_acted and self._rounds < ROUNDS and any(each.ran for each in self._failures):
            reports = [f"{each.check.run}\n{fenced(each.output)}" for each in self._failures]
            advice = "These checks fail. Fix the cause, or say why you cannot; nub runs them again."
            return "\n\n".join([advice, *reports])
        raise checks_failed_error(self._failures)

    async def run(self, checks: Sequence[Check]) -> list[CheckFailure]:
        commands = {check.run: check for check in checks}
        failures = [await self._run(check) for check in commands.values()]
        return [failure for failure in failures if failure]

    async def _run(self, check: Check) -> CheckFailure | None:
        name, project = f"check-{secrets.token_hex(4)}", self._context.project
        context = self._context._replace(
            launch=self._context.launch._replace(cwd=project.root or project.cwd),
            on_output=lambda text: self._emit(ToolOutput(call_id=name, text=context.redact(text))),
        )
        action = Bash(command=check.run, timeout=check.timeout)
        arguments = action.model_dump_json(include={"command"})
        summary = one_line(f"check {check.run}")
        self._emit(ToolStarted(call_id=name, name="check", arguments=arguments, summary=summary))
        failure: CheckFailure | None = CheckFailure(check, "cancelled", ran=False)
        try:
            await enforce_verdict(context.policy.judge_check(check.run), "bash", action, context)
            outcome = await action.run(context)
            text = context.redact(outcome.text)
            failure = CheckFailure(check, text) if outcome.is_error else None
        except ToolError as error:
            failure = CheckFailure(check, str(error), ran=False)
        finally:
            text = failure.output if failure else "PASS"
            self._emit(
                ToolEnded(call_id=name, name="check", text=text, is_error=bool(failure), diff="")
            )
        reason = f" ({failure.output})" if failure and not failure.ran else ""
        self._emit(Notice(text=f"{'FAIL' if failure else 'PASS'} {check.run}{reason}"))
        return failure

    def _covers(self, check: Check, changed: Collection[Path]) -> bool:
        if not changed:
            return False
        from pathspec import GitIgnoreSpec

        project = self._context.project
        root = project.root or project.cwd
        patterns = [each.removeprefix("./") for each in check.paths]
        names = (path.relative_to(root) for path in changed if path.is_relative_to(root))
        return any(map(GitIgnoreSpec.from_lines(patterns).match_file, names))


def checks_failed_error(failures: Sequence[CheckFailure]) -> NubError:
    return NubError(f"checks fail: {'; '.join(failure.check.run for failure in failures)}")
