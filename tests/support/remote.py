"""An API's runner by itself, for conversations that no benchmark at hand would send."""

import asyncio

import pytest
from aiohttp import web

from evalsite.config.loading import load_config
from evalsite.plugins.runner import make_runner
from runners import Request
from tests.support.api import ScriptedApi


class ApiWithPages(ScriptedApi):
    """It also serves `pages`, by path, as providers do beside the chat route."""

    def __init__(self):
        self.pages = {}
        super().__init__()

    async def _listen(self):
        self._runner.app.router.add_route("*", "/{path:.*}", self._page)
        await super()._listen()

    async def _page(self, request):
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return web.json_response(self.pages[request.path])


@pytest.fixture(name="api")
def api_with_pages():
    server = ApiWithPages()
    yield server
    server.close()


def asking(prompt, max_tokens, **fields):
    return Request([{"role": "user", "content": prompt}], {"max_tokens": max_tokens}, **fields)


def with_runner(board, keys, use):
    board.configure(models={"m": keys})
    config = load_config(board.path)
    runner = make_runner(config.models["m"], config)

    async def used():
        try:
            return await use(runner)
        finally:
            await runner.stop()

    return asyncio.run(used())
