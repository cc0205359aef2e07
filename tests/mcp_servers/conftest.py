import pytest


@pytest.fixture
async def nub(start_agent):
    """As in print mode, where MCP tools run without asking."""
    return start_agent(attended=False)
