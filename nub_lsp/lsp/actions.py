"""Code actions. Each is a `nub.*` command, so choosing one is the same as sending its request."""

from collections.abc import Iterator

from lsprotocol import types

from nub_lsp.agent.agent import Agent
from nub_lsp.core.display import one_line
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt
from nub_lsp.core.record import Record
from nub_lsp.lsp import protocol
from nub_lsp.lsp.standard import ActionsWanted, Range

ON_A_SELECTION = {
    "Explain": "Explain the attached code. Change nothing.",
    "Fix": "Find and fix the bugs in the attached code. If there are none, say so.",
    "Document": "Document the attached code, in the style of its file. Change no behaviour.",
    "Write tests": "Write tests for the attached code, where and how this project does. Run them.",
}


def command(title: str, name: str, params: Record) -> types.Command:
    arguments = [params.model_dump(mode="json", exclude_unset=True)]
    return types.Command(one_line(f"nub: {title}", 100), f"nub.{name}", arguments=arguments)


def task(title: str, text: str, uri: str, span: Range) -> types.Command:
    attachment = protocol.Attachment(uri=uri, range=span)
    params = protocol.PromptParams(text=text, attachments=(attachment,), delivery="followUp")
    return command(title, "prompt", params)


def code_actions(agent: Agent, params: ActionsWanted) -> list[types.CodeAction]:
    prompt = agent.conversation.host.prompts.pending
    offers = {
        types.CodeActionKind.QuickFix: [*_answers(prompt), *_cancel(agent)],
        # While a question is open, a task's text would be taken for the answer.
        types.CodeActionKind.Refactor: [] if prompt else list(_on_selection(params)),
    }
    only = params.context and params.context.only
    return [
        types.CodeAction(each.title, kind, command=each)
        for kind, commands in offers.items()
        if not only or kind.value in only or "" in only
        for each in commands
    ]


def _answers(prompt: Prompt | None) -> Iterator[types.Command]:
    if prompt is None:
        return
    for choice in prompt.choices:
        subject = prompt.rule if choice == ALWAYS_ALLOW else prompt.subject
        title = f"{choice} {subject}" if prompt.kind == "permission" else f"Answer: {choice}"
        yield command(title, "answer", protocol.AnswerParams(prompt_id=prompt.id, answer=choice))


def _cancel(agent: Agent) -> Iterator[types.Command]:
    if agent.is_busy:
        yield command("Stop", "cancel", protocol.CancelParams())


def _on_selection(params: ActionsWanted) -> Iterator[types.Command]:
    if params.range.start != params.range.end and params.text_document.uri.startswith("file:"):
        for title, text in ON_A_SELECTION.items():
            yield task(title, text, params.text_document.uri, params.range)
