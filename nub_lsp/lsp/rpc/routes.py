"""Leads each message to its handler: validates params, and turns results and errors into JSON."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any

from lsprotocol import types
from pydantic import ValidationError
from pygls.exceptions import JsonRpcException

from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.lsp.rpc.dispatch import Rpc, shared_converter

Handler = Callable[[Any], Any]


class Routes:
    def __init__(self, rpc: Rpc, before_result: Callable[[], None]) -> None:
        self._rpc = rpc
        self._before_result = before_result

    def add(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """Add a handler that ends before the next message is read, as a buffer's change must."""

        def handle(params: Any) -> Any:
            with _errors_as_replies():
                return self._as_json(handler(parsed(shape, params)))

        self._rpc.fm.feature(method)(handle)

    def add_request(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """Add a handler that may return an awaitable.

        It is not for notifications, whose tasks pygls never lets go of.
        """

        async def handle(params: Any) -> Any:
            with _errors_as_replies():
                result = handler(parsed(shape, params))
                if inspect.isawaitable(result):
                    result = await result
            self._before_result()
            return self._as_json(result)

        self._rpc.fm.feature(method)(handle)

    def _as_json(self, result: Any) -> Any:
        """Convert a result here, where a failure is still answered. pygls would send nothing."""
        if isinstance(result, Record):
            return result.model_dump(mode="json")
        return json.loads(json.dumps(result, default=shared_converter().unstructure))


def parsed(shape: type[Record] | None, params: Any) -> Any:
    """Return the params in this shape, or raise a UsageError that names each wrong field."""
    if shape is None:
        return params
    # Lua cannot tell an empty object from an empty list, and Lisp sends null for both.
    params = {} if params in (None, []) else params
    if isinstance(params, dict):
        params = {key: value for key, value in params.items() if value is not None}
    try:
        return shape.model_validate(params)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            field = ".".join(map(str, problem["loc"])) or "params"
            problems.append(f"{field}: {problem['msg']}")
        raise UsageError("; ".join(problems)) from None


@contextlib.contextmanager
def _errors_as_replies() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise JsonRpcException(str(error), types.ErrorCodes.InvalidParams.value) from error
    except NubError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from error
