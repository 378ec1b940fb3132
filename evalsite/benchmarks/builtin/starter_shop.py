"""A small, model-written shop that needs no download."""

from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.folders import World
from evalsite.benchmarks.agents.shop import catalogue
from evalsite.benchmarks.agents.shop.environment import FILES, STARTER, Shopping
from evalsite.config.schema import BenchmarkEntry


class StarterShop(Starter, Shopping[BenchmarkEntry]):
    title = "Starter shop"

    def find_world(self) -> World:
        files = [STARTER / name for name in FILES]
        return World(catalogue.INDEX_FORM, files, catalogue.build_index)
