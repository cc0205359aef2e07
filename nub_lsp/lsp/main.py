"""`nub-lsp`: the language server on the standard streams."""

import argparse
import logging
import sys
from collections.abc import Sequence

from nub_lsp.platform import signals
from nub_lsp.platform.environment import disable_pydantic_plugins
from nub_lsp.platform.startup import loading_for_good


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in ("acp", "--login"):  # `uvx nub-lsp` can start only this script
        from nub_lsp.cli.main import main as command_line

        return command_line(argv if argv[0] == "acp" else ["login"])
    parser = argparse.ArgumentParser("nub-lsp", description="nub's language server, for editors.")
    parser.add_argument("--stdio", action="store_true", help="the only transport")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # `initialize` has it too
    parser.parse_args(argv)

    logging.basicConfig(format="nub: %(message)s")
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs each refusal as a crash
    sys.setswitchinterval(0.0005)  # or a search in a thread holds up each system call for 5 ms
    disable_pydantic_plugins()
    with loading_for_good():  # late, so that `--help` need not wait for pygls
        from nub_lsp.lsp.server import LanguageServer

    return signals.run(LanguageServer().serve())
