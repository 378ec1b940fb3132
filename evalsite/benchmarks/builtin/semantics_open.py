"""Where the files of semantics-open come from, and whose they are."""

from evalsite.core.description import Source
from evalsite.datasets.downloads import Download

_HOST = "https://raw.githubusercontent.com"
# For each of our folders: the repository, its commit and its folder.
_FOLDERS = {
    "bbh": "suzgunmirac/BIG-Bench-Hard/9ee07bd481feebf959a6b59d61ea57bdcf30964d/bbh",
    "charm": "opendatalab/CHARM/1d0b0ef290218646a0fd88c6ad1a7b5c11163e59/data/CHARM/reasoning",
    "arc": "mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d"
    "/scripts/eval/local_data/world_knowledge",
    "agieval": "ruixiangcui/AGIEval/5c77d073fda993f1652eaae3cf5d04cc5fd21d40/data/v1",
    "gsm8k": "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c"
    "/grade_school_math/data",
    "aqua": "google-deepmind/AQuA/26b64ed1f22208c6742f47df547dfd65088ec30d",
    "cmath": "XiaoMi/cmath/9fa13ef0b2d03f5a18c1ace7001248d3981d65ea/datasets",
}
_HASHES = {
    "bbh/date_understanding.json":
        "0148d4ac5fca05b2f82373e5fef7208e15363b9c6079493034d77b3dab496bf5",
    "bbh/sports_understanding.json":
        "63ca262858f6176864515cd8cf53cdaa40839ebecc155b726d77930855d167bf",
    "bbh/causal_judgement.json":
        "6e8bca44dd402008ed41c07a3d0a1d5e7b03db7001a7e002fcdf4c60985ea081",
    "charm/Chinese_Anachronisms_Judgment.json":
        "357fc3f0b5fa4476c82f4a040dc28f69289c247bfb4732a92f209818351dbce1",
    "charm/Chinese_Time_Understanding.json":
        "640f7e934515a602e44964a12dd8c654a1d9a39ebbc0ee23441517ddb515824d",
    "charm/Chinese_Sequence_Understanding.json":
        "196ad0ba78d3728dc8e84caa1de7d32ef9db585374747e182c6ee57db31bff9d",
    "charm/Chinese_Sport_Understanding.json":
        "0e527224f59dc55c81667a6897205a24b76a332b33a45218e0ceac99fcb0bd0b",
    "arc/arc_challenge.jsonl":
        "1ae3aeedf1951d881cbd5c2e3a31e78a1993d251479afbe4cb413b6707244636",
    "agieval/gaokao-biology.jsonl":
        "198fd16479ae8640403d6332e986370a66df91c6bdafbc5edc6d6348664af25c",
    "agieval/gaokao-chemistry.jsonl":
        "5b81e042c69bf923caa50b7466b06937639b957f37643318de98060efacb397d",
    "agieval/gaokao-physics.jsonl":
        "a8cbc26d9edce4a280c5ffd9d026c5a6ca1eb6a9d801f04283861e69b3318fd5",
    "agieval/gaokao-mathqa.jsonl":
        "d246f12752d121289ef55cbf1bcf954243cefb65d110f71d09358e24065c808f",
    "agieval/gaokao-chinese.jsonl":
        "1ddcf8fa15e07a25589796dc1c72a341c2d874af8de41970262d66693f95285f",
    "agieval/lsat-rc.jsonl":
        "0eed491b3099d66b8110d4fabb98ce43285a6ac61ea5643285eec11b8abce202",
    "agieval/sat-en.jsonl":
        "33fe87b32ff16ae7ba52b27bb398190b082253b3617a3eb9737005262ba12dd4",
    "gsm8k/test.jsonl":
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    "aqua/test.json":
        "de41581881ef95c5588c44ddc701c77fd480839241dd422a0d181262af24520c",
    "cmath/cmath_dev.jsonl":
        "b9c6333a31fd740e7f5b5a71022bd59e00748798a3377364346d280549b25e3b",
    "agieval/math.jsonl":
        "43e783af2025318125a96a970a0df37941124a5c0dabea382a12ce1b04651a11",
}  # fmt: skip

SOURCES = [
    Source(title=title, credit=credit, licence=licence, url=f"https://github.com/{repository}")
    for title, credit, licence, repository in [
        ("BIG-Bench Hard", "Suzgun et al. 2022; BIG-bench authors", "MIT",
         "suzgunmirac/BIG-Bench-Hard"),
        ("CHARM", "OpenDataLab 2024", "Apache-2.0", "opendatalab/CHARM"),
        ("ARC-Challenge", "Clark et al. 2018, AI2; reformatted by MosaicML", "CC BY-SA 4.0",
         "mosaicml/llm-foundry"),
        ("AGIEval (Gaokao, LSAT and SAT)", "Zhong et al. 2023, Microsoft", "MIT",
         "ruixiangcui/AGIEval"),
        ("GSM8K", "Cobbe et al. 2021, OpenAI", "MIT", "openai/grade-school-math"),
        ("AQuA-RAT", "Ling et al. 2017, DeepMind", "Apache-2.0", "google-deepmind/AQuA"),
        ("MATH", "Hendrycks et al. 2021; selected by AGIEval", "MIT", "ruixiangcui/AGIEval"),
        ("CMATH", "Xiaomi 2023", "CC BY 4.0", "XiaoMi/cmath"),
    ]
]  # fmt: skip


def download(file: str) -> Download:
    folder, name = file.split("/")
    return Download(f"semantics/{file}", f"{_HOST}/{_FOLDERS[folder]}/{name}", _HASHES[file])
