"""Makes items of stored nodes. The live transcript uses this too, so a reopened one equals it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from nub_lsp.agent.calls.labels import label_of_stored_call
from nub_lsp.config.places import Project
from nub_lsp.core import items
from nub_lsp.core.display import one_line
from nub_lsp.core.items import Item
from nub_lsp.core.messages import AssistantMessage, ToolResult, UserMessage
from nub_lsp.session.nodes import (
    INTERRUPTED,
    CommandResult,
    Compaction,
    MarkNode,
    MessageNode,
    Node,
)
from nub_lsp.session.session import Session

COMPACTED = "the model has only a summary of what is above"


def reply_id(parent: str | None) -> str:
    """Name a reply after the node before it, which is known while the reply still streams."""
    return f"{parent}:reply"


def reasoning_id(parent: str | None) -> str:
    return f"{parent}:reasoning"


def nodes_to_show(session: Session) -> Iterator[Node]:
    """Yield the current branch, with each node followed by the marks that were made there."""
    marks: dict[str | None, list[Node]] = defaultdict(list)
    for node in session.nodes.values():
        if node.type == "mark":
            marks[node.parent].append(node)
    yield from marks[None]
    for node in session.branch:
        yield node
        yield from marks.get(node.id, ())


class NodeReader:
    """Reads nodes in their order. An item whose id was given before replaces the earlier one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._unfinished: dict[str, items.CallItem] = {}  # by the id that the model gave

    @property
    def unfinished_calls(self) -> Mapping[str, items.CallItem]:
        return self._unfinished

    def read(self, node: Node) -> Iterator[Item]:
        match node:
            case MessageNode(message=UserMessage() as message) if message.text:
                yield items.UserItem(
                    id=node.submission or f"{node.id}:user",
                    text=message.text,
                    attachments=node.attachments or (),
                    node=node.id,
                )
                if node.ran:
                    yield from _items_of_own_command(node.ran)
            case MessageNode(message=AssistantMessage() as reply):
                yield from self.interrupt_calls()
                yield from self._reply(node, reply)
            case MessageNode(message=ToolResult() as result):
                yield from self._result(result)
            case Compaction():
                yield items.NoticeItem(id=f"{node.id}:compaction", text=COMPACTED)
            case MarkNode():
                yield from items_of_mark(node, node.id)

    def interrupt_calls(self) -> Iterator[Item]:
        """Yield the calls that will get no result, as nub was stopped or the turn failed."""
        unfinished, self._unfinished = self._unfinished, {}
        for call in unfinished.values():
            yield call.model_copy(update={"status": "interrupted"})

    def _reply(self, node: MessageNode, reply: AssistantMessage) -> Iterator[Item]:
        if reply.reasoning.strip():
            yield items.ReasoningItem(id=reasoning_id(node.parent), text=reply.reasoning)
        if reply.text.strip():
            yield items.ReplyItem(id=reply_id(node.parent), text=reply.text, node=node.id)
        labels = node.labels or [label_of_stored_call(call, self._project) for call in reply.calls]
        root = self._project.root or self._project.cwd
        for index, (call, label) in enumerate(zip(reply.calls, labels, strict=False)):
            item = items.CallItem(
                id=f"{node.id}:call{index}",
                name=call.name,
                title=label.title,
                subject=label.title.removeprefix(call.name).strip(),
                arguments=call.arguments,
                effect=label.effect,
                paths=tuple(str(Path(root, name)) for name in label.paths),
            )
            self._unfinished[call.id] = item
            yield item

    def _result(self, result: ToolResult) -> Iterator[Item]:
        if call := self._unfinished.pop(result.call_id, None):
            status = "failed" if result.is_error else "done"
            shown = {"text": result.text, "diff": result.diff, "todos": result.todos}
            ending = {
                "status": status,
                "child_session": result.child_session,
                "exit_status": result.exit_status,
            }
            yield call.model_copy(update=shown | ending)


def own_command(call_id: str, command: str) -> items.CallItem:
    """Return the item of a command that the user runs with `/run`, while it runs."""
    subject = one_line(command)
    return items.CallItem(
        id=call_id,
        name="run",
        title=f"run {subject}",
        subject=subject,
        effect="run",
        status="running",
    )


def _items_of_own_command(ran: CommandResult) -> Iterator[Item]:
    """The user asked for this output, so it is an item of its own, which is never folded."""
    output, _, verdict = ran.output.rpartition("\n")
    ended = {
        "status": "done" if ran.passed else "failed",
        "text": verdict,
        "exit_status": ran.exit_status,
    }
    yield own_command(ran.id, ran.command).model_copy(update=ended)
    if output.strip():
        yield items.OutputItem(id=items.output_id(ran.id), text=output)


def items_of_mark(mark: MarkNode, mark_id: str) -> Iterator[Item]:
    if check := mark.check:
        status: items.CallStatus = "done" if check.passed else "failed"
        yield items.CheckItem(
            id=check.id,
            command=check.command,
            text=check.output,
            status=status,
            exit_status=check.exit_status,
        )
    if mark.ending and mark.ending.error:
        yield items.ErrorItem(id=f"{mark_id}:end", text=mark.ending.error, code=mark.ending.code)
    elif mark.ending == INTERRUPTED:
        text = "interrupted: nub was stopped before this turn was finished"
        yield items.NoticeItem(id=f"{mark_id}:end", text=text, level="warning", code="interrupted")
    elif mark.ending:
        yield items.NoticeItem(id=f"{mark_id}:end", text="cancelled", code="cancelled")
