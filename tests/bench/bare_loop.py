"""The baseline for print mode: httpx, one pydantic model, one tool and no features."""

import asyncio
import json
import ssl
import sys

sys.modules["click"] = None  # so that httpx skips its command line, as it does in nub
import httpx  # noqa: E402
from pydantic import BaseModel  # noqa: E402


class Read(BaseModel):
    path: str


async def main(url):
    messages = [{"role": "user", "content": "go"}]
    async with httpx.AsyncClient(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as client:
        while True:
            calls = []
            async with client.stream("POST", url, json={"messages": messages}) as response:
                async for line in response.aiter_lines():
                    if line.startswith('data: {"choices"'):
                        delta = json.loads(line[6:])["choices"][0]["delta"]
                        calls += delta.get("tool_calls", ())
                        print(delta.get("content", ""), end="", flush=True)
            if not calls:
                return
            with open(Read.model_validate_json(calls[0]["function"]["arguments"]).path) as file:
                messages += [{"tool_calls": calls}, {"role": "tool", "content": file.read()}]


asyncio.run(main(f"{sys.argv[1]}/chat/completions"))
