"""`nub`: parses the command line, and imports only what the command needs."""

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence

from nub_lsp.platform.environment import disable_pydantic_plugins
from nub_lsp.platform.startup import loading_for_good

DESCRIPTION = "A coding agent that is a language server. With no command, it chats."
FIRST_STEPS = "New here? Run `nub demo`, then `nub login`, then `nub`, where /help lists the rest."
_FLAGS_WITH_A_VALUE = ("--model", "--profile", "--effort", "--branch", "--max-steps", "--max-cost")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else list(argv))
    if arguments.command == "lsp":
        from nub_lsp.lsp.main import main as serve

        return serve([])
    disable_pydantic_plugins()
    try:
        with loading_for_good(objects_per_round=30_000):
            from nub_lsp.cli.dispatch import dispatch

        return dispatch(arguments)
    except KeyboardInterrupt:
        print("aborted", file=sys.stderr)
        return 3
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    defaults = argparse.Namespace(
        prompt=None,
        model=None,
        profile=None,
        effort=None,
        yes=False,
        trust=False,
        json=False,
        max_steps=None,
        max_cost=None,
    )
    arguments = parser.parse_args(_prompt_beside_its_flag(argv), defaults)
    if arguments.command == "acp" and arguments.login:  # a client adds it to its usual command
        return parse(["login"])
    if arguments.prompt is not None and arguments.command not in (None, "resume"):
        parser.error(f"-p does not go with `nub {arguments.command}`")
    return arguments


def _prompt_beside_its_flag(argv: list[str]) -> list[str]:
    """Move `-p` next to its prompt.

    People write `nub -p --yes PROMPT`, where argparse would take PROMPT for a command.
    """
    for index, word in enumerate(argv):
        if word in ("-p", "--print"):
            end = index + 1
            while end < len(argv) and argv[end].startswith("-") and " " not in argv[end]:
                end += 2 if argv[end] in _FLAGS_WITH_A_VALUE else 1
            return [*argv[:index], *argv[index + 1 : end], word, *argv[end:]]
    return argv


def _parser() -> argparse.ArgumentParser:
    # Suppressed defaults let a flag stand before or after the command.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    flag = shared.add_argument
    flag("--model", metavar="NAME", help="ENDPOINT/MODEL, or MODEL on the first endpoint")
    flag("--profile", metavar="NAME", help="a profile, such as the read-only `plan`")
    flag("--effort", metavar="LEVEL", help="how hard the model reasons, such as low or high")
    flag("--max-steps", metavar="N", type=_count, help="stop a turn after this many steps")
    flag("--max-cost", metavar="USD", type=_dollars, help="stop a turn that has cost this much")
    flag("--yes", action="store_true", help="stop asking, as /auto does, and confirm")
    flag("--trust", action="store_true", help="use the project's unapproved settings this once")
    flag("--json", action="store_true", help="print JSON")
    talk = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    talk.add_argument(
        *("-p", "--print"),
        dest="prompt",
        nargs="?",
        const="",
        help="answer on stdout and exit; piped input is attached, or is the prompt",
    )

    parser = argparse.ArgumentParser(
        "nub", description=DESCRIPTION, epilog=FIRST_STEPS, parents=[talk, shared]
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    helping = argparse.ArgumentParser()  # one --help for all commands is quicker to make

    def command(name: str, help: str, *more: argparse.ArgumentParser) -> argparse.ArgumentParser:
        parents = [helping, *more, shared]
        return commands.add_parser(
            name, help=help, description=help, parents=parents, add_help=False
        )

    resume = command("resume", "go on with a session; without ID, the latest", talk)
    resume.add_argument("id", nargs="?", metavar="ID")
    resume.add_argument("--branch", metavar="NODE", help="go on from this node")
    sessions = command("sessions", "list the sessions, or delete one")
    sessions.add_argument("action", nargs="?", choices=["delete"])
    sessions.add_argument("target", nargs="?", metavar="ID")
    command("tree", "show the session tree").add_argument("id", nargs="?", metavar="ID")
    command("export", "print a session as Markdown").add_argument("id", nargs="?", metavar="ID")
    command("context", "show what the model is given").add_argument("id", nargs="?", metavar="ID")
    login = command("login", "sign in with ChatGPT or OpenRouter, or store a provider's key")
    login.add_argument("provider", nargs="?", metavar="PROVIDER")
    logout = command("logout", "remove a sign-in or a stored key")
    logout.add_argument("provider", metavar="PROVIDER")
    models = command("models", "list the models on offer")
    models.add_argument("--forget", action="store_true", help="forget what servers have refused")
    command("init", "create .nub/config.toml and AGENTS.md")
    command("map", "write the repository map that the model starts with")
    skill = command("skill", "create a skill")
    skill.add_argument("action", choices=["init"])
    skill.add_argument("target", metavar="NAME")
    command("trust", "approve the project's endpoints, servers and permissions")
    mcp = command("mcp", "list the MCP servers and their tools, or sign in to one")
    mcp.add_argument("action", nargs="?", choices=["login", "logout"])
    mcp.add_argument("target", nargs="?", metavar="NAME")
    setup = command("setup", "configure an editor, or get a local model")
    setup.add_argument("what", choices=["neovim", "helix", "emacs", "zed", "local"])
    setup.add_argument("--undo", action="store_true", help="take the set-up out again")
    doctor = command("doctor", "check the configuration, the endpoint, the tools and the editors")
    doctor.add_argument("--live", action="store_true", help="try a real task; spends tokens")
    demo = command("demo", "fix a failing test with a scripted model; needs no key")
    demo.add_argument("--serve", action="store_true", help="serve the model for an editor to try")
    acp = command("acp", "serve Zed, JetBrains or another client of the Agent Client Protocol")
    acp.add_argument("--login", action="store_true", help="sign in instead, as `nub login` does")
    acp.add_argument("--no-questions", action="store_true", help="skip the model's questions")
    lsp = commands.add_parser("lsp", help="run the language server, as nub-lsp does")
    lsp.add_argument("--stdio", action="store_true", help="the only transport")
    return parser


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError("give a whole number from 1, such as 50")
    return int(text)


def _dollars(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (dollars := float(text.removeprefix("$"))) < float("inf"):
            return dollars
    raise argparse.ArgumentTypeError("give an amount of US dollars above 0, such as 2.50")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("nub", version("nub-lsp"))
        parser.exit()
