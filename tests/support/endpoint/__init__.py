"""A model endpoint on loopback that plays a script and is as strict as the real ones."""

from tests.support.endpoint.script import Call, Failure, Raw, Reply, call, sse
from tests.support.endpoint.server import ScriptedEndpoint

__all__ = ["Call", "Failure", "Raw", "Reply", "ScriptedEndpoint", "call", "sse"]
