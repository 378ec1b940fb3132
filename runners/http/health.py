"""Checks, without a chat request, that a model's servers answer and have the model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from runners.errors import ModelUnusable
from runners.http.api_errors import ApiError, Cause
from runners.http.client import HttpClient, Unreachable
from runners.http.replicas import Replica, Replicas

# Given a server's address and its list of models, raises `ModelUnusable` if ours is not among them.
ListingCheck = Callable[[str, Any], Awaitable[None]]


class HealthCheck:
    """Checks a model's replicas by their lists of models, at the start and after an outage."""

    def __init__(self, replicas: Replicas, client: HttpClient) -> None:
        self._replicas = replicas
        self._client = client
        self._check_listing: ListingCheck | None = None

    async def check(self, check_listing: ListingCheck | None) -> None:
        """Raise unless some replica answers, and pass each list of models to `check_listing`."""
        replicas, found = self._replicas.all, await self._get_from_all("models")
        if all(isinstance(each, Unreachable) for each in found):
            raise found[0]
        for replica, listing in zip(replicas, found, strict=True):
            if isinstance(listing, Unreachable):
                self._replicas.note_failure(replica, "no connection", is_lasting=True)
            elif isinstance(listing, ModelUnusable):
                raise listing
            elif check_listing and listing is not None:
                await check_listing(replica.address, listing)
                replica.is_checked = True
                self._check_listing = check_listing if len(replicas) > 1 else None

    async def documents(self, path: str, query: Any = None) -> list[dict[str, Any]]:
        """The JSON object at `path` from each replica that offers one."""
        return [each for each in await self._get_from_all(path, query) if isinstance(each, dict)]

    async def failure_of(self, replica: Replica) -> ApiError | Unreachable | None:
        """Recheck a replica that was down, which may now serve another model. None if it is fit."""
        if replica.is_checked or not self._check_listing:
            return None
        listing = await self._client.get(replica, "models")
        if isinstance(listing, Unreachable):
            return listing
        if listing is None or isinstance(listing, ModelUnusable):
            return ApiError(Cause.TEMPORARY, "no list of models, which other replicas give")
        try:
            await self._check_listing(replica.address, listing)
        except ModelUnusable:
            return ApiError(Cause.NOT_FOUND, "a list of models without this one")
        replica.is_checked = True
        return None

    async def _get_from_all(self, path: str, query: Any = None) -> list[Any]:
        return await asyncio.gather(
            *(self._client.get(each, path, query) for each in self._replicas.all)
        )
