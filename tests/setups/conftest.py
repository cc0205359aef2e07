import json

import pytest


@pytest.fixture
def claude_settings(project):
    """Writes one of Claude Code's settings files."""

    def write(name=".claude/settings.json", **settings):
        return project.write(name, json.dumps(settings))

    return write


@pytest.fixture
def hook(claude_settings):
    """Adds a hook to the project's settings for Claude Code."""
    hooks = {}

    def add(event, command, matcher="", **more):
        handler = {"type": "command", "command": command, **more}
        hooks.setdefault(event, []).append({"matcher": matcher, "hooks": [handler]})
        claude_settings(hooks=hooks)

    return add


@pytest.fixture
def trusting(start_agent):
    return start_agent(trust=True)
