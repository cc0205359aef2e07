import asyncio
import json
import re
import subprocess

from tests.support.project import BIN
from tests.support.systems import browser_that_runs


async def test_an_acp_client_signs_in_with_the_browser(project, issuer, browse, monkeypatch):
    monkeypatch.delenv("SSH_CONNECTION")
    monkeypatch.setenv("BROWSER", browser_that_runs("pass", project.home))
    nub = project.spawn(BIN / "nub", "acp", stdin=subprocess.PIPE, text=True)

    def send(method, **params):
        print(json.dumps({"id": 1, "method": method, "params": params}), file=nub.stdin, flush=True)

    async def line_of(stream):
        return await asyncio.to_thread(stream.readline)

    send("session/new", cwd=str(project.root))
    assert json.loads(await line_of(nub.stdout))["error"]["code"] == -32000
    send("authenticate", methodId="chatgpt")
    await browse(issuer.agree(re.search(r"http\S+", await line_of(nub.stderr))[0]))
    assert json.loads(await line_of(nub.stdout))["result"] == {}
    send("session/new", cwd=str(project.root))
    options = json.loads(await line_of(nub.stdout))["result"]["configOptions"]
    assert options[1]["currentValue"] == "chatgpt/gpt-6.2-sol"
