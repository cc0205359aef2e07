"""The command that shows what is allowed, and takes approvals back."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.config.schema import BUILT_IN_TOOLS
from nub_lsp.core.errors import UsageError
from nub_lsp.policy.approvals import Approvals
from nub_lsp.policy.policy import Policy


async def _permissions(agent: Agent, argument: str) -> Output:
    approvals = Approvals(agent.folder.project.approvals)
    numbered = {str(number): grant for number, grant in enumerate(approvals.all(), 1)}
    match argument.split():
        case []:
            approved = Table([(number, str(grant)) for number, grant in numbered.items()])
            heading = "Approved for this project (/permissions revoke NUMBER|all):"
            return [await _rules(agent), "", heading, approved or "nothing"]
        case ["revoke", which] if which == "all" or which in numbered:
            revoked = [grant for number, grant in numbered.items() if which in (number, "all")]
            approvals.revoke(revoked)
            return "\n".join(f"revoked {grant}" for grant in revoked) or "nothing to revoke"
    raise UsageError("usage: /permissions [revoke NUMBER|all], with a number from /permissions")


async def _rules(agent: Agent) -> Table:
    trusted = await agent.configuration()
    rules = trusted.settings.rules
    policy = Policy(
        agent.folder.project, rules, yes=agent.flags.yes, attended=agent.user.can_answer
    )
    names = dict.fromkeys([*BUILT_IN_TOOLS, *(name for modes in rules.modes for name in modes)])
    rows: list[tuple[str, str]] = [(name, policy.mode(name)) for name in names]
    for key in ("deny_paths", "deny_bash", "allow_bash", "pass_env"):
        if patterns := getattr(rules, key):
            rows.append((key, ", ".join(patterns)))
    network = ", with network" if rules.sandbox_network else ""
    rows.append(("sandbox", rules.sandbox + network))
    rows += [("not approved", str(grant)) for grant in trusted.withheld]
    return Table(rows)


COMMANDS = (
    Command(
        "/permissions [revoke NUMBER|all]",
        "show rules and approvals, or revoke",
        _permissions,
        only_shows=True,
    ),
)
