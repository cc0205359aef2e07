"""Signing in through a browser, on this machine or another."""

import re
import subprocess

import pytest

from tests.support.driver import SILENCE
from tests.support.project import BIN
from tests.support.systems import browser_that_runs, is_private
from tests.support.waiting import until


@pytest.mark.parametrize("names", [[], ["chatgpt"], ["chatgpt", "openai"]])
async def test_a_list_of_no_models_gives_each_cause_once(nub, project, names):
    tables = "".join(f'[[endpoint]]\nname = "{name}"\n' for name in names)
    project.write(project.home / ".config/nub/config.toml", tables)
    error = (await nub.attempt("/models")).error
    assert ("nub login" in error, error in nub.notices) == (True, False)
    assert ("needs a key" in nub.notices) == ("openai" in names)


async def test_with_no_model_the_sign_in_is_offered_and_is_enough(nub, sign_in, issuer, logins):
    error = (await nub.attempt("hi")).error
    assert error.startswith("no model")
    assert ("/login" in error, "`nub login`" in error) == (True, True)
    nub.person.answers = ["Continue with ChatGPT"]
    assert (await sign_in("/login")).reason == "done"
    assert await nub.ask("hi", "hello") == "hello"
    assert nub.endpoint.requests[-1]["model"] == "gpt-6.2-sol"
    assert nub.endpoint.headers[-1]["authorization"] == f"Bearer {issuer.access_tokens[0]}"
    assert {is_private(path) for path in logins.iterdir()} == {True}


async def test_a_logout_revokes_the_token_and_keeps_the_registration(nub, sign_in, issuer, logins):
    await sign_in()
    assert await nub.ask("/logout ChatGPT") == "logged out of chatgpt\n"
    assert issuer.revoked == [issuer.refresh_token]
    assert not (logins / "chatgpt.json").exists()
    await sign_in()
    first, second = issuer.visits
    assert (first["client_id"], first["agent_name_hint"]) == ("dynamic_agent_client", "nub")
    assert (second["client_id"], second.get("agent_name_hint")) == ("oaiapp_1", None)
    assert first["ext_agent_host_id"] == second["ext_agent_host_id"]

    issuer.is_down = True
    assert "could not be told" in await nub.ask("/logout chatgpt")
    assert not (logins / "chatgpt.json").exists()


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("signer", "somebody else", "ID token"),
        ("claims", {"aud": "another client"}, "ID token"),
        ("claims", {"iss": "another issuer"}, "ID token"),
        ("claims", {"nonce": "another"}, "ID token"),
        ("claims", {"exp": 1}, "ID token"),
        ("reply", {"id_token": ""}, "ID token"),
        ("reply", {"access_token": None}, "no token"),
        ("reply", {"scope": "openid"}, "Plus or Pro"),
    ],
)
async def test_a_faulty_grant_is_not_stored(attribute, value, cause, sign_in, issuer, logins):
    setattr(issuer, attribute, value)
    assert cause in (await sign_in()).error
    assert not (logins / "chatgpt.json").exists()


async def test_only_this_sign_ins_own_redirect_ends_it(nub, begin, browse, issuer):
    address = issuer.agree(await begin())
    assert await browse(address.replace("state=", "state=x")) == 404
    assert await browse(address.replace("/auth/callback", "/favicon.ico")) == 404
    assert await browse(address.replace("code=", "error=access_denied&x=")) == 200
    assert "refused: access_denied" in (await nub.ended()).error


@pytest.mark.parametrize("provider", ["chatgpt", "openrouter"])
async def test_over_ssh_the_end_is_pasted_into_the_chat(provider, nub, begin, issuer, logins):
    nub.person.answers = ["http://127.0.0.1/another?code=page", SILENCE]
    ending = issuer.agree(await begin(f"/login {provider}"))
    await until(lambda: len(nub.person.asked) == 2, "a second request to paste")
    nub.send(f" {ending[:9]}\n{ending[9:]} ")
    assert (await nub.ended()).reason == "done"
    assert (logins / f"{provider}.json").exists()


async def test_a_wrong_code_and_a_cancel_store_nothing(nub, logins):
    nub.person.answers = ["wrong", "Cancel"]
    assert "wrong or too old" in (await nub.attempt("/login openrouter")).error
    assert "cancelled" in (await nub.attempt("/login openrouter")).error
    assert not list(logins.glob("*.json"))


async def test_openrouter_in_a_browser_on_this_machine(nub, project, issuer, browse, monkeypatch):
    note_it = f"open({str(project / 'url')!r}, 'w').write(url)"
    monkeypatch.setenv("BROWSER", browser_that_runs(note_it, project.home))
    monkeypatch.delenv("SSH_CONNECTION")
    nub.send("/login openrouter")
    await until(lambda: project.peek("url"), "the browser")
    assert await browse(issuer.agree(project.read("url"))) == 200
    assert (await nub.ended()).reason == "done"
    assert not nub.person.asked


def test_the_command_takes_a_pasted_address(project, issuer, endpoint):
    login = project.spawn(BIN / "nub", "login", "chatgpt", stdin=subprocess.PIPE, text=True)
    page = re.search(r"http\S+", login.stderr.readline())[0]
    output, _ = login.communicate(issuer.agree(page) + "\n")
    assert (login.returncode, "use your ChatGPT plan" in output) == (0, True)
    assert project.nub("models").stdout == "chatgpt/gpt-6.2-sol\nchatgpt/gpt-small\n"


async def test_a_skill_named_login_keeps_its_name(nub, project):
    project.configure()
    project.write(".nub/skills/login/SKILL.md", "---\nname: login\ndescription: d\n---\nOur way.")
    await nub.ask("/login", "done")
    assert "Our way." in project.sent("user")[-1]
