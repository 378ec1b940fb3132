"""AgentBench's web shopping, on the WebShop data that the user downloads."""

from pathlib import Path

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.folders import FolderEntry, UsersDownload
from evalsite.benchmarks.agents.shop import catalogue
from evalsite.benchmarks.agents.shop.environment import FILES, Shopping
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Source

SMALL_FILES = ("items_shuffle_1000.json", "items_ins_v2_1000.json", "items_human_ins.json")
OFFICIAL_CHECKSUMS = [
    "2ef591d65df3af89e972ab72468eb82cbf124d876552d9f3678667edd620a6c8",
    "1d36af476bdb8f82a5da62bd8acdabe54cd8de2fa84010d37da5c4890feb447e",
    "cf78667548a71786e1d9049c24b802e48e1084ad4bb021cae56ce1f6d96954a3",
]
WEBSHOP = Source(
    title="WebShop",
    credit=bilingual(
        "Yao et al. 2022, Princeton; instructions by crowd workers",
        "Yao 等（2022），普林斯顿大学；购物要求由众包人员编写",
    ),
    licence=bilingual("MIT; the products were collected from Amazon", "MIT；商品信息采集自亚马逊"),
    url="https://arxiv.org/abs/2207.01206",
)


class Shop(UsersDownload, Shopping[FolderEntry]):
    title = agentbench.title(bilingual("web shopping", "网上购物"))
    needs = "your own download"
    divisor = 30.7
    split_sizes = (200, 80)
    how_to_get = (
        f"Get {', '.join(FILES)} (5.7 GB) from the addresses in setup.sh at "
        "https://github.com/princeton-nlp/WebShop, or try starter-shop, which needs nothing."
    )
    sources = [WEBSHOP]
    departures = bilingual_list(
        "Search is BM25 in SQLite's FTS5, not in Lucene, so results come in another order. "
        "It reads a query's first {words:number} words.",
        "搜索使用 SQLite FTS5 而非 Lucene 的 BM25，因此结果的顺序有所不同。"
        "搜索只读取查询的前 {words} 个词。",
        "The original finds a title's nouns with spaCy's large model. Here every word counts as a "
        "noun but for a short list of function words and adjectives.",
        "原版用 spaCy 的大型模型识别标题中的名词。本站除少量虚词和形容词外，把每个词都视为名词。",
        "The original draws ranged prices and price caps anew in each run. Here they are seeded.",
        "原版每次运行都会重新抽取浮动价格和价格上限。本站使用固定种子。",
        "No search prefix bypasses the ranker, and a label may contain square brackets.",
        "任何搜索前缀都无法绕过排序，可点击项的名称中可以含方括号。",
        "A conversation that outgrows the context is counted as that, not as invalid format.",
        "对话超出上下文长度时计为上下文超限，而非格式无效。",
        words=catalogue.QUERY_WORDS,
    )

    def source_files(self) -> list[Path]:
        folder = self.folder()
        is_small = (folder / SMALL_FILES[0]).exists() and not (folder / FILES[0]).exists()
        return [self.file(name) for name in (SMALL_FILES if is_small else FILES)]

    def is_official(self) -> bool:
        return self.checksums == OFFICIAL_CHECKSUMS
