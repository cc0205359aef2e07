"""Harbor's own ACP agent, with a version of the protocol's SDK on which its runner starts."""

from harbor.agents.installed.acp import AcpAgent

RUNNER = "/opt/harbor-acp-venv"  # where Harbor installs uv, and the latest SDK
SDK = "agent-client-protocol==0.12.1"  # the runner imports names that 1.1 and 1.2 lack


class PinnedAcpAgent(AcpAgent):
    async def install(self, environment):
        await super().install(environment)
        command = f"{RUNNER}/bin/uv pip install --python {RUNNER}/bin/python {SDK}"
        await self.exec_as_root(environment, command=command)
