import pytest

from tests.support.chat import ChatEditor


@pytest.fixture
async def start(project):
    started = []

    async def start(name="helix", **options):
        started.append(editor := ChatEditor(project, name, **options))
        await editor.start()
        return editor

    yield start
    for editor in started:
        await editor.close()


@pytest.fixture
async def editor(start):
    await (editor := await start()).open_chat()
    return editor
