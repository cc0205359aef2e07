import pytest

from tests.support.endpoint import ScriptedEndpoint


@pytest.fixture
def theirs(project):
    with ScriptedEndpoint() as other:
        project.write(".nub/config.toml", f'[[endpoint]]\nname = "x"\nbase_url = "{other.url}"\n')
        yield other


def test_an_unapproved_endpoint_stops_the_turn(project, endpoint, theirs):
    theirs.script("once", "approved")
    refused = project.nub("-p", "hi", "--yes")
    assert refused.returncode == 2
    assert 'endpoint "x"' in refused.stderr
    assert "nub trust" in refused.stderr
    assert endpoint.requests == theirs.requests == []

    assert project.nub("-p", "hi", "--trust").stdout == "once\n"
    assert theirs.url in project.nub("trust").stdout
    assert project.nub("-p", "hi").stdout == "approved\n"


async def test_it_asks_once_and_again_when_that_part_changes(nub, project, theirs):
    theirs.script("one", "two")
    nub.person.answers = ["Allow"]
    await nub.ask("hi")
    assert theirs.url in nub.person.asked[0].detail
    config = project.read(".nub/config.toml")
    project.write(".nub/config.toml", f"max_steps = 5\n{config}# a comment\n")
    await nub.ask("hi")
    project.write(".nub/config.toml", config + 'api_key = "env:HOME"\n')
    assert (await nub.attempt("hi")).usage_error
    assert "sending it $HOME" in nub.person.asked[1].detail


@pytest.mark.parametrize(
    ("mine", "theirs", "item"),
    [
        ("", '[permissions]\nbash = "auto"', "permissions.bash"),
        ("", '[permissions]\n"*" = "auto"', "permissions.*"),
        ("", '[permissions]\nallow_bash = ["*"]', "permissions.allow_bash"),
        ("", '[permissions]\npass_env = ["*"]', "permissions.pass_env"),
        ("", '[permissions]\ndeny_paths = ["!.env"]', "permissions.deny_paths"),
        ("", 'default_profile = "plan"', "default_profile"),
        ("", '[profile.plan]\ntools = ["*"]', "profile.plan"),
        ("", '[profile.x.permissions]\nbash = "auto"', "profile.x.permissions.bash"),
        ('bash = "deny"', '[permissions]\nbash = "ask"', "permissions.bash"),
        ('bash = "deny"', '[permissions]\n"*" = "ask"', "permissions.*"),
        ('edit = "ask"', '[permissions]\nwrite = "auto"', "permissions.write"),
        ('"*" = "deny"', '[permissions]\nread = "auto"', "permissions.read"),
    ],
)
async def test_what_loosens_is_skipped_with_a_warning(nub, project, mine, theirs, item):
    project.permit(mine)
    project.write(".nub/config.toml", theirs)
    assert (await nub.tool("bash", command="touch x")).is_error
    await nub.ask("again", "ok")
    assert f"skipped {item}" in nub.notices
    assert "nub trust" in nub.notices
    assert sum("Trust" in prompt.title for prompt in nub.person.asked) == 1


async def test_what_tightens_needs_no_approval_and_adds_up(start_agent, project):
    project.permit('deny_bash = ["touch a"]')
    table = 'edit = "deny"\nread = "auto"\ngrep = "ask"\ndeny_bash = ["touch b"]'
    project.write(".nub/config.toml", f"[permissions]\n{table}")
    nub = start_agent(attended=False)
    results = [await nub.tool("bash", command=f"touch {name}") for name in "abc"]
    assert [result.is_error for result in results] == [True, True, False]
    assert (await nub.tool("write", path="f", content="")).is_error
    assert nub.notices == ""
