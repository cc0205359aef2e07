"""Turns a typed command of the user's own into the text that the model gets."""

from typing import NamedTuple

from nub_lsp.agent.calls.pipeline import PendingCall, run_call
from nub_lsp.agent.inbox import SlashCommand, Submission
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.context.custom_commands import lookup, short_name
from nub_lsp.core.display import fenced, one_line
from nub_lsp.core.errors import NubError
from nub_lsp.core.events import Notice
from nub_lsp.tools.bash import Bash, without_status


class Expansion(NamedTuple):
    text: str = ""
    prose: str = ""  # without the snippets' output, in which an `@` attaches nothing


async def expand_command(turn: Turn, submission: Submission) -> Expansion:
    """Fill a command in and run its snippets. Raise NubError if one is refused or fails."""
    if submission.custom_command:
        typed = submission.command
        command = turn.setup.commands.get(submission.custom_command)
        if typed and command is None:
            raise NubError(f"the file of /{typed.name} has gone; /help lists the commands")
    else:
        typed = _inner_command(turn, submission)
        command = lookup(turn.setup.commands, short_name(typed.name)) if typed else None
    if typed is None or command is None:
        return Expansion()
    from nub_lsp.context.command_text import expand

    project = turn.context.project
    variables = {
        "CLAUDE_PROJECT_DIR": str(project.root or project.cwd),
        "CLAUDE_SKILL_DIR": str(command.path.parent),
        "CLAUDE_SESSION_ID": turn.agent.id,
    }
    pieces = expand(command, typed.argument, variables)
    texts = [await _output_of(turn, each.text) if each.is_snippet else each.text for each in pieces]
    heading = command.heading or f"The user's command /{typed.name} stands for this:"
    prose = " ".join(each.text for each in pieces if not each.is_snippet)
    return Expansion(f"{heading}\n\n{''.join(texts)}", prose)


def _inner_command(turn: Turn, submission: Submission) -> SlashCommand | None:
    """Return the command that is the prompt of `/plan` or `/background`, as in `/plan /fix 7`."""
    if submission.is_task and turn.agent.role.kind == "task":
        return SlashCommand.parse(submission.text)
    outer = submission.command
    return SlashCommand.parse(outer.argument) if outer and outer.name == "plan" else None


async def _output_of(turn: Turn, script: str) -> str:
    shown = f"`{one_line(script, 200)}`"
    if Bash.tool not in turn.setup.tools:
        raise NubError(f"nothing was sent: this command runs {shown}, and the profile has no bash")
    if "\0" in script or not script.strip():
        return ""
    outcome = await run_call(turn.scope, PendingCall(Bash(command=script), "snippet", Bash.tool))
    if outcome.is_error:
        raise NubError(f"nothing was sent, as the command's {shown} failed:\n{outcome.text}")
    turn.emit(Notice(text=turn.context.redact(f"ran {shown}")))
    output = without_status(outcome.text)
    return f"\n{fenced(output)}\n" if "\n" in output else output
