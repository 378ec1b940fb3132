"""An open stand-in for SuperBench's semantics dimension: 7,203 questions from public sets."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from evalsite.benchmarks.kinds.base import WRONG_WITHOUT_ANSWER, fill_prompt
from evalsite.benchmarks.preset import Preset
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, bilingual_list, paragraph
from evalsite.core.description import Group, Scoring, Source
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.grading import math, rules
from evalsite.grading.judge import Judge
from runners import Message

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
# The SHA-256 hash of each set's file.
_HASHES = {
    "bbh-dates": "0148d4ac5fca05b2f82373e5fef7208e15363b9c6079493034d77b3dab496bf5",
    "bbh-sports": "63ca262858f6176864515cd8cf53cdaa40839ebecc155b726d77930855d167bf",
    "bbh-causes": "6e8bca44dd402008ed41c07a3d0a1d5e7b03db7001a7e002fcdf4c60985ea081",
    "charm-anachronisms": "357fc3f0b5fa4476c82f4a040dc28f69289c247bfb4732a92f209818351dbce1",
    "charm-time": "640f7e934515a602e44964a12dd8c654a1d9a39ebbc0ee23441517ddb515824d",
    "charm-sequences": "196ad0ba78d3728dc8e84caa1de7d32ef9db585374747e182c6ee57db31bff9d",
    "charm-sports": "0e527224f59dc55c81667a6897205a24b76a332b33a45218e0ceac99fcb0bd0b",
    "arc-challenge": "1ae3aeedf1951d881cbd5c2e3a31e78a1993d251479afbe4cb413b6707244636",
    "gaokao-biology": "198fd16479ae8640403d6332e986370a66df91c6bdafbc5edc6d6348664af25c",
    "gaokao-chemistry": "5b81e042c69bf923caa50b7466b06937639b957f37643318de98060efacb397d",
    "gaokao-physics": "a8cbc26d9edce4a280c5ffd9d026c5a6ca1eb6a9d801f04283861e69b3318fd5",
    "gsm8k": "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    "aqua-rat": "de41581881ef95c5588c44ddc701c77fd480839241dd422a0d181262af24520c",
    "math": "43e783af2025318125a96a970a0df37941124a5c0dabea382a12ce1b04651a11",
    "cmath": "b9c6333a31fd740e7f5b5a71022bd59e00748798a3377364346d280549b25e3b",
    "gaokao-maths": "d246f12752d121289ef55cbf1bcf954243cefb65d110f71d09358e24065c808f",
    "lsat-reading": "0eed491b3099d66b8110d4fabb98ce43285a6ac61ea5643285eec11b8abce202",
    "sat-reading": "33fe87b32ff16ae7ba52b27bb398190b082253b3617a3eb9737005262ba12dd4",
    "gaokao-chinese": "1ddcf8fa15e07a25589796dc1c72a341c2d874af8de41970262d66693f95285f",
}


def _source(title: str, credit: str, licence: str, repository: str) -> Source:
    url = f"https://github.com/{repository}"
    return Source(title=title, credit=credit, licence=licence, url=url)


SOURCES = [
    _source(
        "BIG-Bench Hard",
        bilingual("Suzgun et al. 2022; BIG-bench authors", "Suzgun 等（2022）；BIG-bench 的作者"),
        "MIT",
        "suzgunmirac/BIG-Bench-Hard",
    ),
    _source(
        "CHARM",
        bilingual("OpenDataLab 2024", "OpenDataLab（2024）"),
        "Apache-2.0",
        "opendatalab/CHARM",
    ),
    _source(
        "ARC-Challenge",
        bilingual(
            "Clark et al. 2018, AI2; reformatted by MosaicML",
            "Clark 等（2018），AI2；由 MosaicML 转换格式",
        ),
        "CC BY-SA 4.0",
        "mosaicml/llm-foundry",
    ),
    _source(
        bilingual("AGIEval (Gaokao, LSAT and SAT)", "AGIEval（高考、LSAT 和 SAT）"),
        bilingual("Zhong et al. 2023, Microsoft", "Zhong 等（2023），微软"),
        "MIT",
        "ruixiangcui/AGIEval",
    ),
    _source("GSM8K", "Cobbe et al. 2021, OpenAI", "MIT", "openai/grade-school-math"),
    _source("AQuA-RAT", "Ling et al. 2017, DeepMind", "Apache-2.0", "google-deepmind/AQuA"),
    _source(
        "MATH",
        bilingual(
            "Hendrycks et al. 2021; selected by AGIEval", "Hendrycks 等（2021）；由 AGIEval 选题"
        ),
        "MIT",
        "ruixiangcui/AGIEval",
    ),
    _source("CMATH", bilingual("Xiaomi 2023", "小米（2023）"), "CC BY 4.0", "XiaoMi/cmath"),
]

# Groups, categories and sources. The groups have SuperBench's Chinese names.
TRANSLATIONS = {
    "commonsense": ("common sense", "常识"),
    "science": "科学",
    "maths": "数学",
    "reading": "阅读理解",
    "commonsense-en": ("common sense (English)", "常识（英文）"),
    "commonsense-zh": ("common sense (Chinese)", "常识（中文）"),
    "science-en": ("science (English)", "科学（英文）"),
    "science-zh": ("science (Chinese)", "科学（中文）"),
    "maths-en": ("maths (English)", "数学（英文）"),
    "maths-zh": ("maths (Chinese)", "数学（中文）"),
    "reading-en": ("reading (English)", "阅读理解（英文）"),
    "reading-zh": ("reading (Chinese)", "阅读理解（中文）"),
    "bbh-dates": "BBH 日期理解",
    "bbh-sports": "BBH 体育理解",
    "bbh-causes": "BBH 因果判断",
    "charm-anachronisms": "CHARM 时代错误判断",
    "charm-time": "CHARM 时间理解",
    "charm-sequences": "CHARM 顺序理解",
    "charm-sports": "CHARM 体育理解",
    "arc-challenge": "ARC-Challenge",
    "gaokao-biology": "高考生物",
    "gaokao-chemistry": "高考化学",
    "gaokao-physics": "高考物理",
    "gaokao-maths": "高考数学",
    "gaokao-chinese": "高考语文",
    "gsm8k": "GSM8K",
    "aqua-rat": "AQuA-RAT",
    "cmath": "CMATH",
    "lsat-reading": "LSAT 阅读",
    "sat-reading": "SAT 阅读",
}

Row = dict[str, Any]
AnswerForm = Literal["choice", "yes_no", "number", "math"]

_BEFORE_OPTIONS = re.compile("Options:|选项：")
_OPTION_LETTER = re.compile(r"\([A-F]\)")
_BOXED = re.compile(r"\\boxed\{ *((?:[^{}]|\{[^{}]*\})*)\}")
_NOT_A_LETTER = re.compile("[^A-Za-z一-鿿]+")
# Copies of one passage differ in spacing, footnotes and slips, so it is known by how it starts.
_PASSAGE_OPENING = 24


class ParsedRow(NamedTuple):
    """The question in one row of a source's file."""

    kind: AnswerForm
    text: str
    reference: str
    options: Sequence[str] = ()
    passage: str = ""


class SourceSet(NamedTuple):
    """One public dataset within semantics-open, and the function that reads its rows."""

    name: str
    category: str
    file: str
    read: Callable[[Row], ParsedRow | None]  # None leaves the row out

    def download(self) -> Download:
        folder, name = self.file.split("/")
        url = f"{_HOST}/{_FOLDERS[folder]}/{name}"
        return Download(f"semantics/{self.file}", url, _HASHES[self.name])

    def questions(self) -> Iterator[Question]:
        rows, canary = _rows(self.download().read())
        clusters: dict[str, str] = {}
        for number, row in enumerate(rows):
            if (item := self.read(row)) is None:
                continue
            question_id = f"{self.name}-{number}"
            opening = _NOT_A_LETTER.sub("", item.passage[:200])[:_PASSAGE_OPENING]
            yield Question(
                id=question_id,
                text=f"{item.passage}\n\n{item.text.strip()}".lstrip(),
                reference=item.reference.strip(),
                category=self.category,
                language=self.category.rpartition("-")[2],
                options=tuple(option.strip() for option in item.options),
                cluster=clusters.setdefault(opening, question_id) if opening else None,
                tags={"source": self.name},
                withheld=canary is not None,
                details={"kind": item.kind} | ({"canary": canary} if canary else {}),
            )


def _rows(content: bytes) -> tuple[list[Row], str | None]:
    """A file's rows, and its canary (a do-not-train marker), which is None for JSON Lines."""
    try:
        whole = json.loads(content)
    except json.JSONDecodeError:  # JSON Lines, whatever the file is called
        return [json.loads(line) for line in content.splitlines()], None
    return whole["examples"], whole["canary"]


def _big_bench(row: Row) -> ParsedRow:
    text, *listed = _BEFORE_OPTIONS.split(row["input"])
    if row["target"].lower() in ("yes", "no"):
        return ParsedRow("yes_no", text, row["target"].lower())
    return ParsedRow("choice", text, row["target"].strip("()"), _OPTION_LETTER.split(listed[0])[1:])


def _arc(row: Row) -> ParsedRow:
    text = row["query"].removeprefix("Question: ")
    return ParsedRow("choice", text, ascii_uppercase[row["gold"]], row["choices"])


def _exam(row: Row) -> ParsedRow | None:
    if len(row["label"]) > 1:  # several options are right
        return None
    passage = (row["passage"] or "").strip()
    return ParsedRow("choice", row["question"], row["label"], _unlettered(row["options"]), passage)


def _reading(row: Row) -> ParsedRow | None:
    item = _exam(row)
    return item if item and item.passage else None


def _aqua(row: Row) -> ParsedRow:
    return ParsedRow("choice", row["question"], row["correct"], _unlettered(row["options"]))


def _gsm8k(row: Row) -> ParsedRow:
    result = row["answer"].rpartition("####")[2]
    return ParsedRow("number", row["question"], result.replace(",", ""))


def _cmath(row: Row) -> ParsedRow:
    return ParsedRow("number", row["input"], row["golden"])


def _math(row: Row) -> ParsedRow:
    # AGIEval's key is the worked solution's last box, even where each box holds one of the values.
    boxes = _BOXED.findall(row["other"]["solution"])
    is_list = len(boxes) > 1 and "separated by commas" in row["question"]
    return ParsedRow("math", row["question"], ", ".join(boxes) if is_list else row["answer"])


def _unlettered(options: list[str]) -> list[str]:
    """Strip the options' own letters, which may be written (A), A) or A．, twice or not at all."""
    return [
        re.sub(rf"\A\s*(?:\(?{letter}[)．])+", "", option)
        for letter, option in zip(ascii_uppercase, options, strict=False)
    ]


PARTS = [
    SourceSet("bbh-dates", "commonsense-en", "bbh/date_understanding.json", _big_bench),
    SourceSet("bbh-sports", "commonsense-en", "bbh/sports_understanding.json", _big_bench),
    SourceSet("bbh-causes", "commonsense-en", "bbh/causal_judgement.json", _big_bench),
    *(
        SourceSet(f"charm-{name}", "commonsense-zh", f"charm/Chinese_{file}.json", _big_bench)
        for name, file in [
            ("anachronisms", "Anachronisms_Judgment"),
            ("time", "Time_Understanding"),
            ("sequences", "Sequence_Understanding"),
            ("sports", "Sport_Understanding"),
        ]
    ),
    SourceSet("arc-challenge", "science-en", "arc/arc_challenge.jsonl", _arc),
    SourceSet("gaokao-biology", "science-zh", "agieval/gaokao-biology.jsonl", _exam),
    SourceSet("gaokao-chemistry", "science-zh", "agieval/gaokao-chemistry.jsonl", _exam),
    SourceSet("gaokao-physics", "science-zh", "agieval/gaokao-physics.jsonl", _exam),
    SourceSet("gsm8k", "maths-en", "gsm8k/test.jsonl", _gsm8k),
    SourceSet("aqua-rat", "maths-en", "aqua/test.json", _aqua),
    SourceSet("math", "maths-en", "agieval/math.jsonl", _math),
    SourceSet("cmath", "maths-zh", "cmath/cmath_dev.jsonl", _cmath),
    SourceSet("gaokao-maths", "maths-zh", "agieval/gaokao-mathqa.jsonl", _exam),
    SourceSet("lsat-reading", "reading-en", "agieval/lsat-rc.jsonl", _reading),
    SourceSet("sat-reading", "reading-en", "agieval/sat-en.jsonl", _reading),
    SourceSet("gaokao-chinese", "reading-zh", "agieval/gaokao-chinese.jsonl", _reading),
]
GROUPS: list[str | Group] = [
    Group(name=name, members=[f"{name}-en", f"{name}-zh"])
    for name in ("commonsense", "science", "maths", "reading")
]

_ENGLISH = 'Reason step by step. Then end with a line that holds only "Answer:" and'
_CHINESE = "请一步一步推理，最后一行只写“答案：”和"
TEMPLATES = {
    ("en", "choice"): f"{{question}}\n\n{{options}}\n\n{_ENGLISH} the letter of the right option.",
    ("en", "yes_no"): f"{{question}}\n\n{_ENGLISH} yes or no.",
    ("en", "number"): f"{{question}}\n\n{_ENGLISH} the number.",
    ("en", "math"): f"{{question}}\n\n{_ENGLISH} the exact result in LaTeX.",
    ("zh", "choice"): f"{{question}}\n\n{{options}}\n\n{_CHINESE}唯一正确选项的字母。",
    ("zh", "number"): f"{{question}}\n\n{_CHINESE}数字。",
}
_RULES = bilingual(
    "Rules read the answer that the reply states last. A choice, or a yes or no, "
    "must be the reference's. A number is right if it is off by less than 0.001, "
    "and by less than 1% of a reference that is not zero.",
    "按规则提取回复中最后给出的答案。选择题和是非题的答案须与参考答案一致。"
    "数字的误差小于 0.001，且在参考答案不为零时小于参考答案的 1%，即为正确。",
)


class SemanticsOpen(Preset):
    title = bilingual("Semantics (open)", "语义（开放版）")
    question_count = 7203
    summary = bilingual(
        "This asks about common sense, science, maths and reading.",
        "该基准考查常识、科学、数学和阅读理解。",
    )
    dimension = "semantics"
    ends_at_further_question = True
    prompt_templates = list(TEMPLATES.values())
    measures = bilingual(
        "Common-sense knowledge, science knowledge, maths and reading comprehension, in English "
        "and Chinese. Each question is asked once in its own language, with no examples, "
        "and the model is told to reason step by step. The sets are old and public, so a model "
        "may have been trained on them. No page shows a question of BIG-Bench Hard or CHARM, "
        "whose publishers ask that they stay out of training data.",
        "考查常识、科学知识、数学和阅读理解，涵盖中英两种语言。每道题目以原语言提问一次，"
        "不给示例，并要求模型逐步推理。这些数据集公开已久，模型可能在训练中见过。"
        "BIG-Bench Hard 和 CHARM 的发布者要求其题目不得进入训练数据，因此本站不展示这些题目。",
    )
    sources = SOURCES
    formula = bilingual(
        "A category, such as maths in Chinese, scores the percentage of its questions answered "
        "correctly. Common sense, science, maths and reading are each the mean of their two "
        "languages. The total is the mean of these four.",
        "每个类别（如中文数学）的得分为该类别答对题目的百分比。"
        "常识、科学、数学和阅读理解各取中英文得分的平均值。总分为这四项的平均值。",
    )
    departures = bilingual_list(
        "This is not SuperBench's ExtremeGLUE, which was never released, and its scores must "
        "not be compared with those. It shares the four abilities and the way of asking, "
        "but has other questions and prompts. Its tolerance for numbers is SuperBench's, "
        "narrowed for references below 0.1.",
        "本基准不是 SuperBench 的 ExtremeGLUE（后者从未公开），两者的得分不可比较。"
        "两者考查的四项能力和提问方式相同，但题目和提示词不同。"
        "数值容差沿用 SuperBench，但参考答案小于 0.1 时更为严格。",
        "SuperBench kept only the questions that models found hardest. Here none is left out for "
        "being easy.",
        "SuperBench 只保留了对模型最难的题目。本站不因题目简单而将其剔除。",
        "The two languages weigh the same, although English has more questions.",
        "英文题目虽然更多，两种语言的权重仍然相同。",
        "Of the Gaokao sets, 42 questions with several right options and 26 Chinese questions with "
        "no passage are left out.",
        "高考数据集中的 42 道多选题和 26 道缺少阅读材料的语文题已排除。",
        "Three MATH questions ask for all solutions, but AGIEval's key has only the last. "
        "Here the key has all that the worked solution gives.",
        "MATH 中有三道题目要求给出所有解，而 AGIEval 的标准答案只含最后一个。"
        "本站的标准答案包含解题过程给出的全部解。",
        "The sources' other faults are kept: a few questions occur twice, four of them with two "
        "different keys, and four have only a heading for a passage.",
        "来源数据的其他缺陷保持原样：少数题目重复出现，其中四道有两个不同的标准答案；"
        "另有四道的阅读材料只有标题。",
        "The prompts are evalsite's, so a score on one source is not that source's official score.",
        "提示词由 evalsite 编写，因此各来源上的得分不等同于该来源的官方成绩。",
    )
    grading = paragraph(_RULES, math.METHOD, WRONG_WITHOUT_ANSWER)
    tree = Group(name="total", members=GROUPS)

    def downloads(self) -> list[Download]:
        return [part.download() for part in PARTS]

    def questions(self) -> list[Question]:
        return [question for part in PARTS for question in part.questions()]

    def with_key(self, question: Question, key: str) -> Question:
        if question.details["kind"] == "number":
            rules.check_number_key(key)
        if question.details["kind"] == "yes_no" and key.lower() not in ("yes", "no"):
            raise ValueError("the answer must be yes or no.")
        return super().with_key(question, key)

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Refuse math keys in `corrections` that cannot be graded. The published keys all can."""
        corrected = [
            question
            for question in questions
            if question.id in self.entry.corrections and question.details["kind"] == "math"
        ]
        for id, fault in (await math.faulty_keys(corrected)).items():
            raise EvalsiteError(
                f"{self.name}, the correction of question {id}: the answer {fault}."
            )
        return {}

    def prompt(self, question: Question) -> list[Message]:
        template = TEMPLATES[question.language, question.details["kind"]]
        return [{"role": "user", "content": fill_prompt(template, question)}]

    def scoring(self) -> Scoring:
        return Scoring(tree=self.tree, vote="by_key")

    def grader(self) -> dict[str, Any]:
        return {"rules": rules.RULES_VERSION, **math.versions()}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        reply, key = answer.text, question.reference
        match question.details["kind"]:
            case "choice":
                return rules.grade_choice(reply, key, question.options, question.text)
            case "yes_no":
                return rules.grade_yes_no(reply, key, question.text)
            case "number":
                return rules.grade_number(reply, key, question.text)
        return await math.grade_expression(reply, key, question.text)

    async def close(self) -> None:
        await math.pool.close()
