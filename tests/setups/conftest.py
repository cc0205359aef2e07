import json

import pytest


@pytest.fixture
def claude_settings(project):
    """Writes one of Claude Code's settings files."""

    def write(name=".claude/settings.json", **settings):
        return project.write(name, json.dumps(settings))

    return write
