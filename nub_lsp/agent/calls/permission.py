"""Turns the policy's verdict into going on, a prompt or a refusal."""

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError
from nub_lsp.core.prompt import ALLOW, ALWAYS_ALLOW, DENY, Prompt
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
    answer = await context.user.ask(
        Prompt(
            kind="permission",
            title=f"Allow {tool}?{reason}",
            subject=one_line(f"{tool} {action.subject}"),
            detail=await action.preview(context),
            detail_format=action.preview_format,
            rule=" and ".join(map(str, verdict.grants)),
            choices=(DENY, ALLOW, ALWAYS_ALLOW) if verdict.grants else (DENY, ALLOW),
        )
    )
    if answer == ALWAYS_ALLOW:
        context.policy.approvals.add(verdict.grants)
    elif answer != ALLOW:
        raise ToolError(f"permission denied: the user refused this {tool} call")
