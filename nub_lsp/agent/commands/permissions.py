"""Commands that show and change what is allowed."""

import re

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.config.schema import BUILT_IN_TOOLS, FILE_OPERATIONS
from nub_lsp.core.errors import UsageError
from nub_lsp.core.prompt import ALLOW, DENY, with_addition
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.policy import Policy

_USAGE = "/permissions [allow RULE|revoke NUMBER|all]"


async def _permissions(agent: Agent, argument: str) -> Output:
    approvals = Approvals(agent.folder.project.approvals)
    numbered = {str(number): grant for number, grant in enumerate(approvals.all(), 1)}
    match argument.split():
        case []:
            approved = Table([(number, str(grant)) for number, grant in numbered.items()])
            heading = "Approved for this project (/permissions revoke NUMBER|all):"
            return [await _rules(agent), "", heading, approved or "nothing"]
        case ["allow", _, *_]:
            grant = _grant_for(argument.split(maxsplit=1)[1])
            approvals.add([grant])
            return f"allowed {grant}, in this project"
        case ["revoke", which] if which == "all" or which in numbered:
            revoked = [grant for number, grant in numbered.items() if which in (number, "all")]
            approvals.revoke(revoked)
            return "\n".join(f"revoked {grant}" for grant in revoked) or "nothing to revoke"
    raise UsageError(f"usage: {_USAGE}, with a number from /permissions")


def _grant_for(rule: str) -> Grant:
    rule = rule.strip()
    if quoted := re.fullmatch(r"""(["'`])((?:(?!\1).)+)\1""", rule):
        rule = quoted[2]
    if rule == "bash":
        raise UsageError("name a kind of command, as in `npm test *`; /auto allows all of them")
    if rule == "fetch":
        raise UsageError("fetch is allowed by host: list them in allow_hosts, under [permissions]")
    if foreign := re.fullmatch(r"Bash\((.+)\)", rule):  # as Claude Code writes its rules
        command = foreign[1].replace(":*", " *")
        raise UsageError(f"give the command alone: /permissions allow {command}")
    if rule in ("edit", "write", *FILE_OPERATIONS) or re.fullmatch(r"mcp__[\w-]+", rule):
        return Grant(kind="tool", text=rule)
    return Grant(kind="command", text=rule)


async def _auto(agent: Agent, argument: str) -> str:
    wanted = {"on": True, "off": False, "": not agent.is_auto}.get(argument.lower())
    if wanted is None:
        raise UsageError("usage: /auto [on|off]")
    agent.is_auto = wanted
    if not wanted:
        return "auto: off; nub asks again"
    prompt = agent.runtime.prompts.pending
    asker = agent.runtime.agents.get(prompt.session_id or "") if prompt else None
    # What can be remembered is just what `/auto` stops asking about.
    if prompt and prompt.rule and asker and asker.follows_auto:
        agent.runtime.prompts.answer(prompt.id, ALLOW)
    return "auto: on for this session; the deny lists hold, and files that run later still ask"


async def _deny(agent: Agent, reason: str) -> str:
    prompt = agent.runtime.prompts.pending
    if not prompt or prompt.kind != "permission":
        raise UsageError("nub is not asking for a permission, so there is nothing to deny")
    agent.runtime.prompts.answer(prompt.id, with_addition(DENY, reason))
    return "denied"


async def _rules(agent: Agent) -> Table:
    trusted = await agent.configuration()
    rules = trusted.settings.rules
    policy = Policy(
        agent.folder.project, rules, yes=agent.flags.yes, attended=agent.user.can_answer
    )
    names = dict.fromkeys([*BUILT_IN_TOOLS, *(name for modes in rules.modes for name in modes)])
    rows: list[tuple[str, str]] = [(name, policy.mode(name)) for name in names]
    lists = ("deny_paths", "deny_bash", "allow_bash", "deny_hosts", "allow_hosts")
    for key in (*lists, "pass_env", "sandbox_write"):
        if patterns := getattr(rules, key):
            rows.append((key, ", ".join(patterns)))
    network = ", with network" if rules.sandbox_network else ""
    rows.append(("sandbox", rules.sandbox + network))
    if agent.is_auto:
        rows.append(("/auto", "on: what would ask runs"))
    rows += [("not approved", str(grant)) for grant in trusted.withheld]
    return Table(rows)


COMMANDS = (
    Command(_USAGE, "show rules and approvals, add one, or revoke", _permissions, at_once=True),
    Command(
        "/auto [on|off]", "stop asking, in this session", _auto, at_once=True, is_replaceable=True
    ),
    Command(
        "/deny [REASON]",
        "refuse what nub asks, and say why",
        _deny,
        at_once=True,
        is_replaceable=True,
    ),
)
