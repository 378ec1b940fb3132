"""A small, model-written shop that needs no download."""

from evalsite.benchmarks.agents.environment import Starter
from evalsite.benchmarks.agents.folders import ConvertedData
from evalsite.benchmarks.agents.shop import catalogue
from evalsite.benchmarks.agents.shop.environment import FILES, STARTER, Shopping
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual


class StarterShop(Starter, Shopping[BenchmarkEntry]):
    title = bilingual("Starter shop", "入门网店")

    def find_data(self) -> ConvertedData:
        files = [STARTER / name for name in FILES]
        return ConvertedData(catalogue.INDEX_FORM, files, catalogue.build_index)
