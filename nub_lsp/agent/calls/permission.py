"""Turns the policy's verdict into going on, a prompt or a refusal."""

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError
from nub_lsp.core.prompt import ALLOW, ALWAYS_ALLOW, DENY, Prompt
from nub_lsp.policy.approvals import Grant
from nub_lsp.policy.policy import Verdict
from nub_lsp.tools.base import Action, ToolContext


async def enforce_verdict(
    verdict: Verdict, tool: str, action: Action, context: ToolContext
) -> None:
    """Raise ToolError unless the action may run."""
    if verdict.mode == "auto":
        return
    reason = f" ({verdict.reason})" if verdict.reason else ""
    if verdict.mode == "deny":
        scope = " for this call" if reason else ""
        raise ToolError(f"permission denied: {tool} is not allowed by policy{scope}{reason}")
    if not context.user.can_answer:
        raise ToolError(
            f"permission denied: {tool} requires confirmation ('ask'), "
            f"which this mode does not support{reason}"
        )
    prompt = Prompt(
        kind="permission",
        title=f"Allow {tool}?{reason}",
        subject=one_line(f"{tool} {action.subject}"),
        detail=await action.preview(context),
        detail_format=action.preview_format,
        rule=" and ".join(map(str, verdict.grants)),
        editable_rule=verdict.grants[0].text if verdict.is_editable else "",
        choices=(DENY, ALLOW, ALWAYS_ALLOW) if verdict.grants else (DENY, ALLOW),
    )
    choice, addition = prompt.split(await context.user.ask(prompt) or DENY)
    if choice == ALWAYS_ALLOW:
        edited = [Grant(kind="command", text=addition)] if addition else None
        context.policy.approvals.add(edited or verdict.grants)
    elif choice != ALLOW:
        why = f", and said: {addition}" if addition else ""
        raise ToolError(f"permission denied: the user refused this {tool} call{why}")
