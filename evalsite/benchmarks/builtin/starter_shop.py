"""A small, model-written shop that needs no download."""

from pathlib import Path

from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.shop.environment import FILES, STARTER, Shopping
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual


class StarterShop(Starter, Shopping[BenchmarkEntry]):
    title = bilingual("Starter shop", "入门网店")

    def source_files(self) -> list[Path]:
        return [STARTER / name for name in FILES]
