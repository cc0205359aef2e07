"""Decides whether a reply that has arrived can be used, or must be asked for again."""

from nub_lsp.core.messages import AssistantMessage, UserMessage
from nub_lsp.core.ports import Request
from nub_lsp.model.draft import Draft, PartialCall, as_text
from nub_lsp.model.faults import Failure
from nub_lsp.model.stops import announces_calls

LARGER_WINDOW = "load the model with a larger context window"
_RETRIES = 2  # these faults come by chance or not at all, and each try is billed
_TRY_AGAIN = "try again, or choose another model"
_CORRECTION = (
    "Your reply has a tool call in its text, so nothing ran. Make it as a real tool call, "
    "with no other text. If it was only an example, put it in a code block and say so."
)


class PrintedCall(Failure):
    """The model wrote a call into its prose. `correction` tells it so, for the next try."""

    def __init__(self, model: str, text: str) -> None:
        super().__init__(
            f"{model} printed a tool call as text, so it did not run; check that the server "
            "parses this model's calls (llama.cpp: --jinja, vLLM: --tool-call-parser), "
            "or choose a model that is better with tools",
            "passing",
            retries=_RETRIES,
        )
        self.correction = (AssistantMessage(text=text), UserMessage(context=(_CORRECTION,)))


def accept(draft: Draft, request: Request, model: str) -> None:
    """Complete the draft with what it held back. Raises Failure if the reply is of no use."""
    held = draft.inline.end()
    text = "".join(draft.answer) + held
    is_empty = not (draft.calls or text.strip())
    reason = draft.stop_reason
    if draft.stop == "bad_call":
        problem = f"{model} made a malformed tool call, which the provider dropped ({reason})"
        raise Failure(f"{problem}; {_TRY_AGAIN}", "passing", retries=_RETRIES)
    if draft.stop == "broken":
        raise Failure(f"{model}: the reply was broken off ({reason})", "passing")
    if is_empty:
        raise _empty_reply(draft, model)
    may_be_call = request.tools and not draft.calls and draft.stop in ("done", "unknown")
    if may_be_call:
        from nub_lsp.model.printed_calls import attempts_call, parse_calls

        calls = parse_calls(text, request.tools)
        if (calls or attempts_call(text, request.tools)) and not _is_copied(text, request):
            if not calls:
                raise PrintedCall(model, text)
            draft.calls = [PartialCall("", name, as_text(given)) for name, given in calls]
            draft.answer.clear()
            return
        if announces_calls(reason):
            problem = f"{model} said that it would call a tool, but no call arrived"
            raise Failure(f"{problem}; {_TRY_AGAIN}", "passing", retries=_RETRIES)
    draft.add_to_answer(held)
    draft.flush()


def _is_copied(text: str, request: Request) -> bool:
    """Tell whether the model only repeats what the user or a file said."""
    said = "".join(text.split())
    sources = (
        m.content if m.role == "user" else m.text for m in request.messages if m.role != "assistant"
    )
    return any(said in "".join(source.split()) for source in sources)


def _empty_reply(draft: Draft, model: str) -> Failure:
    if draft.stop == "overflow":
        return Failure(f"{model}: the conversation exceeds the context window", "overflow")
    empty = f"{model} gave an empty reply"
    if draft.stop == "refused":
        remedy = "reword the request, or choose another model"
        return Failure(f"{empty}: the provider refused to answer; {remedy}")
    if draft.stop == "length":
        remedy = f"raise caps.max_output, lower the effort, or {LARGER_WINDOW}"
        return Failure(f"{empty}: it ran out of tokens; {remedy}")
    cause = "the server may have dropped a faulty tool call or cut the prompt"
    remedy = f"try again, choose a model that is better with tools, or {LARGER_WINDOW}"
    return Failure(f"{empty}: {cause}; {remedy}", "passing", retries=_RETRIES)
