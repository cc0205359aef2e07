"""The settings of a turn, after asking about what the project wants trusted."""

from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.config.layers import Flags, read_layers
from nub_lsp.core.prompt import ALLOW, DENY, Prompt
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.trust import TrustedSettings, vet


class Configuring:
    def __init__(self, host: FrontEnd) -> None:
        self._host = host
        self._declined: set[Grant] = set()

    async def read(self, flags: Flags, *, ask: bool) -> TrustedSettings:
        project = self._host.project()
        layers = read_layers(project, await self._host.editor_settings(), flags)
        approvals = Approvals(project.approvals)

        def trusted() -> TrustedSettings:
            return vet(layers, lambda grant: flags.trust or grant in approvals.all())

        found = trusted()
        # Nothing can go on without the endpoint, so that one is worth asking again.
        if ask and (found.endpoint_withheld or not self._declined.issuperset(found.withheld)):
            prompt = Prompt(
                kind="permission",
                title="Trust these settings? They may have come with the project.",
                subject="the project's settings",
                detail="\n".join(map(str, found.withheld)),
                choices=(DENY, ALLOW),
            )
            if await self._host.prompts.ask(prompt) == ALLOW:
                approvals.add(found.withheld)
                return trusted()
            self._declined.update(found.withheld)
        return found
