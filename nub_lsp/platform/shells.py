"""The shells that run the model's commands and the user's own."""

from nub_lsp.platform.programs import installed


def shell_argv(script: str) -> list[str]:
    """Return what runs one of the model's commands: bash, as the policy reads commands as bash."""
    return [installed("bash") or "/bin/sh", "-c", script]


def system_shell_argv(command: str) -> list[str]:
    """Return what runs a command from the user's configuration."""
    return ["/bin/sh", "-c", command]
