"""Lets the permissions that can be remembered ask one at a time."""

import asyncio


class PermissionLine:
    """Counts those that have passed, since each answer may cover a call that was judged before."""

    def __init__(self) -> None:
        self.passed = 0
        self._lock = asyncio.Lock()

    async def __aenter__(self) -> None:
        await self._lock.acquire()

    async def __aexit__(self, *error: object) -> None:
        self.passed += 1
        self._lock.release()
