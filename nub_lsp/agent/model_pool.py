"""The connections to models, which sessions with the same settings share."""

import asyncio
import os
from collections.abc import Callable

from nub_lsp.config.settings import Settings
from nub_lsp.core.ports import Model
from nub_lsp.model.connect import connect, list_models


class ModelPool:
    """Closes no connection before the end, since another session may be reading from it."""

    def __init__(self) -> None:
        self._current: dict[tuple[str | None, str | None], tuple[object, Model]] = {}
        self._opened: list[Model] = []
        self._listing: tuple[object, list[str]] | None = None

    async def get(
        self, name: str | None, settings: Settings, on_connect: Callable[[Model], None]
    ) -> Model:
        """Return the named model, or the default one. It is kept while its settings stand."""
        key = (name, settings.effort)
        if key in self._current:
            made_for, model = self._current[key]
            if made_for == settings.endpoints:
                return model
        model = await connect(name, settings.endpoints, os.environ, settings.effort)
        self._current[key] = (settings.endpoints, model)
        self._opened.append(model)
        on_connect(model)
        return model

    async def listed(self, settings: Settings) -> list[str]:
        """Return the models on offer. The endpoints are asked once, while their settings stand."""
        if self._listing is None or self._listing[0] != settings.endpoints:
            names = await list_models(settings.endpoints, os.environ, lambda _: None)
            self._listing = (settings.endpoints, names)
        return self._listing[1]

    def forget(self) -> None:
        """Have the next turn choose its provider anew, as it should after a sign-in."""
        self._current.clear()
        self._listing = None

    async def aclose(self) -> None:
        opened, self._opened = self._opened, []
        self.forget()
        await asyncio.gather(*(model.aclose() for model in opened))
