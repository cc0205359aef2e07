"""Everything that one turn works with, gathered before it starts."""

import os
from dataclasses import dataclass

from nub_lsp.agent.briefing import Briefing, brief, check_map
from nub_lsp.agent.conversation import Conversation
from nub_lsp.config.settings import Settings, selected
from nub_lsp.context.tokens import Calibration
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Model, Request
from nub_lsp.model.connect import key_variables, secrets
from nub_lsp.policy.policy import Policy
from nub_lsp.session import history
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Bench

SHORTEST_SECRET = 12  # placeholders such as "ollama" are ordinary words


@dataclass(frozen=True)
class Turn:
    conversation: Conversation
    settings: Settings
    model: Model
    briefing: Briefing
    bench: Bench
    calibration: Calibration
    keys: tuple[str, ...]

    @property
    def session(self) -> Session:
        return self.conversation.session

    @property
    def emit(self) -> Emit:
        return self.conversation.host.emit

    def request(self) -> Request:
        setup = self.briefing.setup_for(self.session)
        messages = history.messages(self.session.branch)
        return Request(setup.system, setup.tools, messages, cache_key=self.session.id)

    def without_keys(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, "[key removed]")
        return text


async def prepare(conversation: Conversation) -> Turn:
    host, project = conversation.host, conversation.host.project()
    settings = await conversation.trusted_settings()
    model = await conversation.model(settings, settings.model)
    conversation.model_name = model.name
    briefing = await brief(conversation, settings)
    if conversation.context_use is None:
        await check_map(project, settings, briefing, conversation.warn)
    policy = Policy(
        project,
        settings.rules,
        yes=host.flags.yes,
        attended=host.prompts.can_answer,
        readable=[skill.folder for skill in briefing.skills.values()],
    )
    hidden = key_variables(settings.endpoints)
    environ = {
        name: value
        for name, value in os.environ.items()
        if name not in hidden or selected(name, settings.rules.pass_env)
    }
    bench = Bench(
        project=project,
        policy=policy,
        files=conversation.files,
        shell=conversation.shell,
        environ=environ,
        user=host.prompts,
        skills=briefing.skills,
    )
    keys = [key for key in secrets(settings.endpoints, os.environ) if len(key) >= SHORTEST_SECRET]
    return Turn(
        conversation, settings, model, briefing, bench, Calibration(model.name), tuple(keys)
    )
