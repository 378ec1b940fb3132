"""Checking, without a chat request, that a model's servers answer and have the model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from runners.errors import ModelUnusable
from runners.http.api_errors import ApiError, Cause
from runners.http.client import Unreachable, Wire
from runners.http.replicas import Replica, Replicas

# Given a server's address and its list of models, raises `ModelUnusable` if ours is not among them.
Vet = Callable[[str, Any], Awaitable[None]]


class Vetting:
    def __init__(self, replicas: Replicas, wire: Wire) -> None:
        self._replicas = replicas
        self._wire = wire
        self._vet: Vet | None = None

    async def check(self, vet: Vet | None) -> None:
        """Check that some replica answers, and have `vet` see each one's list of models."""
        replicas, found = self._replicas.all, await self._get_from_all("models")
        if all(isinstance(each, Unreachable) for each in found):
            raise found[0]
        for replica, listing in zip(replicas, found, strict=True):
            if isinstance(listing, Unreachable):
                self._replicas.note_failure(replica, "no connection", is_lasting=True)
            elif isinstance(listing, ModelUnusable):
                raise listing
            elif vet and listing is not None:
                await vet(replica.address, listing)
                replica.is_vetted = True
                self._vet = vet if len(replicas) > 1 else None

    async def documents(self, path: str, query: Any = None) -> list[dict[str, Any]]:
        """From each replica that offers one."""
        return [each for each in await self._get_from_all(path, query) if isinstance(each, dict)]

    async def failure_of(self, replica: Replica) -> ApiError | Unreachable | None:
        """A replica that was down may have come back with another model."""
        if replica.is_vetted or not self._vet:
            return None
        listing = await self._wire.get(replica, "models")
        if isinstance(listing, Unreachable):
            return listing
        if listing is None or isinstance(listing, ModelUnusable):
            return ApiError(Cause.TEMPORARY, "no list of models, which other replicas give")
        try:
            await self._vet(replica.address, listing)
        except ModelUnusable:
            return ApiError(Cause.NOT_FOUND, "a list of models without this one")
        replica.is_vetted = True
        return None

    async def _get_from_all(self, path: str, query: Any = None) -> list[Any]:
        return await asyncio.gather(
            *(self._wire.get(each, path, query) for each in self._replicas.all)
        )
