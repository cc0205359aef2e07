"""Code actions. Each is a `nub.*` command, so choosing one is the same as sending its request."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol import types
from pydantic import ValidationError

from nub_lsp.agent.api import CurrentSession, Excerpt
from nub_lsp.core.display import one_line
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt
from nub_lsp.core.record import Record
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.lsp.ext import protocol
from nub_lsp.lsp.rpc.params import ActionsWanted, Position, Range

ON_A_SELECTION = {
    "Explain": "Explain the attached code. Change nothing.",
    "Fix bugs": "Find and fix the bugs in the attached code. If there are none, say so.",
    "Document": "Document the attached code, in the style of its file. Change no behaviour.",
    "Write tests": "Write tests for the attached code, where and how this project does. Run them.",
}
FIX = "Fix the cause of what the editor reports in the attached code."
CONTEXT_LINES = 20  # on each side of a diagnostic


class ChatActions(NamedTuple):
    """What the chat document offers."""

    urgent: list[types.Command]  # before all other actions, such as Send
    general: list[types.Command]  # among those that every line has


def command(title: str, name: str, params: Record) -> types.Command:
    """Return the command that sends the request `nub/NAME` with these params."""
    arguments = [params.model_dump(mode="json", exclude_unset=True)]
    return types.Command(one_line(f"nub: {title}", 100), f"nub.{name}", arguments=arguments)


def code_actions(
    session: CurrentSession,
    params: ActionsWanted,
    mark_actions: Iterable[types.Command],
    chat_actions: ChatActions,
    code: Excerpt | None,
) -> list[types.CodeAction]:
    """Return the actions for a place. `code` is its lines, if they are the user's own."""
    prompt = session.api.pending_prompt
    general = [*chat_actions.general, *_on_parallel_work(session)]
    offers = {
        "quickfix": [
            *chat_actions.urgent,
            *_answers(prompt),
            *mark_actions,
            *_approve(session),
            *_cancel(session),
        ],
        "refactor": [],
        "source.nub": [],
    }
    is_waiting = prompt and prompt.session_id == session.id
    if not is_waiting:  # or else new work could only queue up behind the prompt
        general.append(_slash("Finish my change", "/finish"))
        general.append(_slash("Review uncommitted changes", "/review"))
        if code:
            offers["quickfix"] += _on_diagnostics(params)
            offers["refactor"] += _on_selection(params, code)
    offers[_kind_of_general_actions(params)] += general
    # `only: ["source"]` may be an editor that runs actions on save, so ours must be named whole.
    only = params.context and params.context.only
    return [
        types.CodeAction(each.title, kind, command=each)
        for kind, commands in offers.items()
        if not only or kind in only
        for each in commands
    ]


def _kind_of_general_actions(params: ActionsWanted) -> str:
    """Return the kind for the actions that are offered on every line.

    Only a source action lights no bulb, but VS Code leaves those out of the menu that a user opens.
    """
    context = params.context
    if context and context.trigger_kind == types.CodeActionTriggerKind.Invoked and not context.only:
        return "refactor"
    return "source.nub"


def _answers(prompt: Prompt | None) -> Iterator[types.Command]:
    if prompt is None:
        return
    for choice in prompt.choices:
        subject = prompt.rule if choice == ALWAYS_ALLOW else prompt.subject
        titles = {"permission": f"{choice} {subject}", "question": f"Answer: {choice}"}
        title = titles.get(prompt.kind, choice)
        yield command(title, "answer", protocol.AnswerParams(prompt_id=prompt.id, answer=choice))


def _approve(session: CurrentSession) -> Iterator[types.Command]:
    if session.api.has_plan_to_approve(session.id):
        yield _slash("Approve the plan", "/approve")


def _cancel(session: CurrentSession) -> Iterator[types.Command]:
    if session.is_busy:
        yield command("Stop", "cancel", protocol.CancelParams())


def _on_parallel_work(session: CurrentSession) -> Iterator[types.Command]:
    for work in session.parallel_work():
        name = f"task {work.number}" if work.number else work.kind
        for action in work.actions:
            title = f"{action.capitalize()} {name}: {one_line(work.title, 50)}"
            yield _slash(title, f"/tasks {action} {work.key}")


def _on_selection(params: ActionsWanted, selected: Excerpt) -> Iterator[types.Command]:
    if params.range.start != params.range.end:
        code = protocol.Attachment(uri=params.text_document.uri, range=params.range)
        for title, text in ON_A_SELECTION.items():
            yield _task(title, text, code)
        first, last = selected.lines or params.range.lines
        mention = f'@"{untitled_uri(selected.path) or selected.path}":{first}-{last}'
        yield _slash("Review the selection", f"/review {mention}")


def _on_diagnostics(params: ActionsWanted) -> Iterator[types.Command]:
    if found := list(_foreign_diagnostics(params)):
        listing = "\n".join(f"line {each.range.start.line + 1}: {each.described}" for each in found)
        line = found[0].range.start.line
        around = Range(
            start=Position(line=line - CONTEXT_LINES, character=0),
            end=Position(line=line + CONTEXT_LINES + 1, character=0),
        )
        code = protocol.Attachment(uri=params.text_document.uri, range=around)
        yield _task("Fix this", FIX, protocol.Attachment(text=listing), code)


def _foreign_diagnostics(params: ActionsWanted) -> Iterator[protocol.ForeignDiagnostic]:
    for raw in (params.context and params.context.diagnostics) or ():
        with contextlib.suppress(ValidationError):
            if (diagnostic := protocol.ForeignDiagnostic.model_validate(raw)).source != "nub":
                yield diagnostic


def _task(title: str, text: str, *attachments: protocol.Attachment) -> types.Command:
    params = protocol.PromptParams(text=text, attachments=attachments, delivery="followUp")
    return command(title, "prompt", params)


def _slash(title: str, text: str) -> types.Command:
    return command(title, "prompt", protocol.PromptParams(text=text))
