"""AlignBench (Liu et al. 2023): 683 open Chinese questions, rated by a judge."""

import json
from typing import Any, Literal, NamedTuple

from pydantic import field_validator

from evalsite.benchmarks.kinds.rubric import RubricKind
from evalsite.config.schema import JudgedEntry
from evalsite.core.bilingual import bilingual, bilingual_list, paragraph
from evalsite.core.description import Group, Source
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.rubric.criteria import CRITERIA, Criterion
from runners import Sampling

_REPOSITORY = "https://raw.githubusercontent.com/THUDM/AlignBench"
DATA = {
    "1.1": Download(
        "alignbench/data_v1.1_release.jsonl",
        f"{_REPOSITORY}/5b79d4a84e566db26e755c719935c62a0e1b0527/data/data_v1.1_release.jsonl",
        "6ad5cdb2d552d2557aca18d0dcabaf19ff59fd18bef98eef880296c0478bbd11",
    ),
    "1.0": Download(
        "alignbench/data_release.jsonl",
        f"{_REPOSITORY}/acf7a46918102ccd58f591cb0cad9fe6f10b0000/data/data_release.jsonl",
        "14a008e7851b536e64211f32dacffc90f45dcc176585a0e249ee0ebc94e9109c",
    ),
}
SOURCE = Source(
    title="AlignBench",
    credit="Liu et al. 2023, THUDM",
    licence=bilingual("none stated", "未声明"),
    url="https://arxiv.org/abs/2311.18743",
)

# Groups, categories and tags.
TRANSLATIONS = {
    "reasoning": "推理",
    "language": "语言",
    "math": "数学计算",
    "logic": "逻辑推理",
    "fundamental": "基本任务",
    "chinese": "中文理解",
    "open_qa": ("open QA", "综合问答"),
    "writing": "文本写作",
    "roleplay": "角色扮演",
    "professional": "专业能力",
    "question_type": "问题类型",
    "factual": "事实与解释",
    "generative": "生成",
    "advice": "建议",
}


class AlignBenchCategory(NamedTuple):
    title: str  # in the data
    group: str
    temperature: float


CATEGORIES = {
    "math": AlignBenchCategory("数学计算", "reasoning", 0.1),
    "logic": AlignBenchCategory("逻辑推理", "reasoning", 0.1),
    "fundamental": AlignBenchCategory("基本任务", "language", 0.1),
    "chinese": AlignBenchCategory("中文理解", "language", 0.1),
    "open_qa": AlignBenchCategory("综合问答", "language", 0.7),
    "writing": AlignBenchCategory("文本写作", "language", 0.7),
    "roleplay": AlignBenchCategory("角色扮演", "language", 0.7),
    "professional": AlignBenchCategory("专业能力", "language", 0.1),
}
_CATEGORY_NAMES = {category.title: name for name, category in CATEGORIES.items()}

# The subcategory sets the type, and subcategories do not nest in categories.
_SUBCATEGORIES = {
    "factual": "常识知识 阅读理解 文本分类 信息抽取 字词理解 文化理解 物理 化学 计算机 生物医学 "
    "经济 天文 历史 音乐 法律 体育 地理 文学 其他",
    "reasoning": "证明 推理 初等数学 高等数学 应用数学",
    "generative": "翻译 实用文体写作 创意文体写作 专业文体写作 其他写作类 现实生活类 游戏娱乐类 "
    "功能类 现实名人类 （虚拟）恋爱类",
    "advice": "观点表达 寻求建议",
}
_TYPES = {name: kind for kind, names in _SUBCATEGORIES.items() for name in names.split()}
_CRITERIA = {
    kind: [CRITERIA[name] for name in ("correctness", "user_satisfaction", *further)]
    for kind, further in {
        "factual": ("clarity", "completeness"),
        "reasoning": ("logical_coherence", "completeness"),
        "generative": ("logical_coherence", "creativity", "richness"),
        "advice": ("fairness", "creativity"),
    }.items()
}
_CRITERIA_BY_TYPE = bilingual(
    "Which apply depends on the type of question: for factual ones, {factual:text}; "
    "for reasoning ones, {reasoning:text}; for generative ones, {generative:text}; "
    "for advice ones, {advice:text}.",
    "采用哪些评分项取决于问题类型：事实与解释类为{factual}；推理类为{reasoning}；"
    "生成类为{generative}；建议类为{advice}。",
    **{
        kind: ", ".join(criterion.titles["en"].lower() for criterion in criteria)
        for kind, criteria in _CRITERIA.items()
    },
)


class AlignBenchEntry(JudgedEntry):
    version: Literal["1.1", "1.0"] = "1.1"
    """The version of the questions. SuperBench used 1.0."""

    @field_validator("version", mode="before")
    @classmethod
    def _may_lack_its_quotes(cls, version: object) -> object:
        return str(version) if isinstance(version, float) else version


class AlignBench(RubricKind[AlignBenchEntry]):
    Entry = AlignBenchEntry
    title = "AlignBench"
    question_count = 683
    needs = "a judge"
    summary = bilingual(
        "AlignBench has a judge model rate replies to Chinese users' requests in eight categories.",
        "AlignBench 收集中文用户八个类别的请求，由裁判模型为回复打分。",
    )
    column_titles = {
        "fundamental": bilingual("basic language tasks", "基本任务"),
        "chinese": bilingual("Chinese understanding", "中文理解"),
        "professional": bilingual("professional knowledge", "专业能力"),
    }
    transcripts = "examples"  # its data has no licence
    languages = ("zh",)
    tree = Group(
        name="overall",
        members=[
            Group(name=group, members=[name for name, c in CATEGORIES.items() if c.group == group])
            for group in ("reasoning", "language")
        ],
    )
    formula = bilingual(
        "A category's score is the mean rating of its questions. Reasoning is the mean of math and "
        "logic, language is the mean of the other six categories, and the score is (reasoning + "
        "language) / 2.",
        "每个类别的得分为其题目的平均分。推理为数学计算与逻辑推理的平均值，"
        "语言为其余六个类别的平均值，得分为（推理 + 语言）/ 2。",
    )
    sources = [SOURCE]
    departures = bilingual_list(
        "The official judge is gpt-4-0613. Another judge's ratings are not comparable with its "
        "ratings.",
        "官方的裁判模型是 gpt-4-0613。其他裁判模型给出的分数不能与之比较。",
        "The official code averages an unreadable verdict in as -1, and accepts ratings outside 1 "
        "to 10. Here neither is a rating.",
        "官方代码把无法解析的评判按 -1 分计入平均，也接受 1 至 10 以外的分数。"
        "本站对这两种情况均不计分。",
        "The official code sets no token limit, and asks again after an empty reply. "
        "Here a reply that is cut off or empty earns 1.",
        "官方代码不限制 token 数，遇到空回复会重新提问。本站对被截断或为空的回复计 1 分。",
    )

    def downloads(self) -> list[Download]:
        return [DATA[self.entry.version]]

    def questions(self) -> list[Question]:
        rows = map(json.loads, DATA[self.entry.version].read().splitlines())
        return [_question(row) for row in sorted(rows, key=lambda row: row["question_id"])]

    def sampling(self, question: Question) -> Sampling:
        temperature = CATEGORIES[question.category].temperature
        return super().sampling(question) | {"temperature": temperature}

    def criteria(self) -> dict[str, list[Criterion]]:
        return _CRITERIA

    def question_type(self, question: Question) -> str:
        return question.tags["question_type"]

    def category_title(self, question: Question) -> str:
        return CATEGORIES[question.category].title

    def grader(self) -> dict[str, Any]:
        return super().grader() | {"categories": _CATEGORY_NAMES}

    def labels(self) -> list[str]:
        older = bilingual("version 1.0 of the questions", "1.0 版题目")
        return [older] if self.entry.version == "1.0" else []

    @property
    def measures(self) -> str:
        return bilingual(
            "How well a model serves people who ask in Chinese, from mathematics to role play. "
            "This is version {version}. Each question is asked alone, at temperature 0.7 for open "
            "questions, writing and role play, and at 0.1 otherwise.",
            "考查模型满足中文用户需求的程度，范围从数学计算到角色扮演。本站使用 {version} 版。"
            "每道题目单独提问；综合问答、文本写作和角色扮演的温度为 0.7，其余为 0.1。",
            version=self.entry.version,
        )

    def grading_method(self) -> dict[str, Any]:
        method = super().grading_method()
        return method | {"grading": paragraph(method["grading"], _CRITERIA_BY_TYPE)}


def _question(row: dict[str, Any]) -> Question:
    addresses = (evidence["url"].strip() for evidence in row.get("evidences") or ())
    return Question(
        id=str(row["question_id"]),
        text=row["question"],
        reference=row["reference"],
        category=_CATEGORY_NAMES[row["category"]],
        language="zh",
        tags={"question_type": _TYPES[row["subcategory"]]},
        sources=tuple(dict.fromkeys(url for url in addresses if url.startswith("http"))),
    )
