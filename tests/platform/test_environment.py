"""What nub sets for its own libraries does not reach the user's programs."""

import pytest

from tests.support.endpoint import call


@pytest.mark.parametrize(("users_value", "seen"), [(None, "unset"), ("logfire", "logfire")])
def test_a_command_gets_the_users_choice_of_pydantic_plugins(
    project, endpoint, monkeypatch, users_value, seen
):
    if users_value:
        monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", users_value)
    endpoint.script(call("bash", command="echo ${PYDANTIC_DISABLE_PLUGINS-unset}"), "ok")
    project.nub("-p", "go")
    assert project.sent("tool")[0].splitlines()[0] == seen
