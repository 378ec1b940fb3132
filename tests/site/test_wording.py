"""The site's wording in both languages, and the Chinese for the text that a board holds."""

import ast
import re
import tomllib
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path
from string import Formatter
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalsite
from evalsite.benchmarks.builtin import agentbench_household as household
from evalsite.benchmarks.builtin.semantics_open import PARTS
from evalsite.benchmarks.kinds.likelihood import OwnLikelihood
from evalsite.benchmarks.registry import BUILT_IN, KINDS, SUITES, benchmark_class
from evalsite.board.releases.built_ins import benchmark_notes
from evalsite.config.schema import DIMENSION_TITLES, SiteSettings
from evalsite.core.bilingual import PLACEHOLDER, Scope, bilingual, in_english
from evalsite.grading.code.toolchain import Ending
from evalsite.grading.replies import symptoms
from evalsite.grading.rubric.criteria import CRITERIA
from evalsite.site.i18n.declarations import BETWEEN_SENTENCES, Declaration, declarations, in_python
from evalsite.site.i18n.translation import translate_note
from evalsite.site.i18n.words import WORDING, Words
from tests.support.needs import shared

PACKAGE = Path(evalsite.__file__).parent
CHINESE = Words("zh")
QUICK_TO_LOAD = [
    *("simpleqa", "naturalcodebench", "alignbench", "starter-graph"),
    *("agentbench-os", "agentbench-db", "agentbench-kg", "agentbench-cards"),
]
NOT_SCORES = {"model", "organization", "region", "access", "version", "split", "average"}
# What reads the same in both languages.
NAMES = re.compile(
    r"https://\S+|\w+(?= 等（)|CC BY(-SA)?|Apache|MIT|THUDM|AI2|DeepMind|GPT|BIG-Bench|HumanEval"
    r"|WebShop|v\d|AVG|SUM|MIN|MAX"
)
# Texts that the board puts together, with what a reader of Chinese must see.
COMPOSED = {
    f"incomplete: {symptoms.ERROR_TEXT}": "不完整：服务端返回的是报错信息，而非回复",
    f"incomplete: {symptoms.NOISE}": "不完整：回复为乱码",
    f"incomplete: {symptoms.NO_TEXT}": "不完整：服务端返回的回复没有任何文本",
    f"incomplete: {symptoms.ONLY_REASONING}": (
        "不完整：回复全部位于推理字段中，可能是推理解析器配置有误"
    ),
    "the served name changed from 'a-1' to 'a-2'": "服务端的模型名称由 a-1 变为 a-2",
    "only math, my own; a sample of 1,000 of 4,326 questions": (
        "仅限以下类别：数学计算、my own；从 4,326 道题目中抽取 1,000 道"
    ),
    "an edition of 800 of 1,200 questions": "本期选用 1,200 道题目中的 800 道",
    "a trial run of 1 question (--limit)": "试运行，仅 1 道题目（--limit）",
    "My set: a trial run of 20 questions (--limit)": "My set：试运行，仅 20 道题目（--limit）",
    "imported from inspect; 20 of the task's 2,000 questions": (
        "导入自 inspect；该任务 2,000 道题目中的 20 道"
    ),
    "imported with other settings of the task: epochs": "导入结果所用的任务设置不同：epochs",
    "The task arith, as run with lm-eval.": "用 lm-eval 运行的任务 arith。",
    "The answers were graded by lm-eval, and not again here. Its name for the score is acc.": (
        "作答由 lm-eval 评分，本站未重新评分。该工具称此得分为 acc。"
    ),
    "a log of inspect": "inspect 的日志",
    "It is of 5 of the task's 10 questions.": "该数值来自该任务 10 道题目中的 5 道。",
    "weighted categories": "各类别加权",
    "That holds within each category. The benchmark's score is the mean of the categories, with "
    "the weights a × 1, b × 0.5.": (
        "各类别内按此计算。基准得分为各类别的加权平均，权重为 a × 1、b × 0.5。"
    ),
    "The Hugging Face data set org/name@c0ffee": "Hugging Face 数据集 org/name@c0ffee",
    "a trial run with --limit 5": "试运行（--limit 5）",
    "incomplete: 9 of 1,200 answers graded": "不完整：1,200 条作答中已评分 9 条",
    "no ranked result in code, agent": "以下项目缺少可排名的结果：代码、智能体",
    "AgentBench: 2 of 8 environments": "AgentBench：8 个环境中的 2 个",
    "Here: card game ÷ 12, web browsing ÷ 11.6.": "本榜计入：卡牌对战 ÷ 12、网页浏览 ÷ 11.6。",
    "AgentBench web shopping: not the full official data, so no part of AgentBench's score": (
        "AgentBench 网上购物：并非完整的官方数据，不计入 AgentBench 得分"
    ),
    "its own reference solution fails (failed test): 1 != 2": (
        "参考解答本身未能通过（测试未通过）：1 != 2"
    ),
    "Its set-up fails, with exit status 2.": "该任务初始化失败，退出状态为 2。",
    "The page cannot be read: bad tag.": "无法读取网页：bad tag.",
    "Its table cannot be set up: error 1118": "无法建表：error 1118",
    "Its own solution breaks the rules. No such relation.": (
        "任务自带的解法违反规则。No such relation."
    ),
    "Its script a.sh is not at hand, and was not downloaded.": (
        "本地没有该任务的脚本 a.sh，也未下载。"
    ),
    "The criteria follow. tone: It is kind. Be fair. Clarity: Plain wording and structure make "
    "it easy to read.": (
        "各评分项如下。tone: It is kind. Be fair. 清晰度：措辞平实，层次分明，读起来不费力。"
    ),
}


def tables(folder):
    return [tomllib.loads(file.read_text(encoding="utf-8")) for file in folder.glob("*.toml")]


def wording(language):
    return {
        f"{section}.{name}": entry
        for file in tables(WORDING / language)
        for section, entries in file.items()
        for name, entry in entries.items()
    }


def placeholders(entry):
    text = entry["other"] if isinstance(entry, dict) else entry
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def parsed_declarations(module):
    """A module's declarations as Python's own parser reads them, with the node of each."""
    for node in ast.walk(ast.parse(module)):
        match node:
            case ast.Call(func=ast.Name("bilingual"), args=[ast.Name("english"), *_]):
                pass  # within `bilingual_list`
            case ast.Call(func=ast.Name("bilingual")):
                yield Declaration(*map(ast.literal_eval, node.args)), node
            case ast.Call(func=ast.Name("bilingual_list")):
                texts = list(map(ast.literal_eval, node.args))
                for pair in zip(texts[::2], texts[1::2], strict=True):
                    yield Declaration(*pair), node
            case ast.Assign(targets=[ast.Name(name)]) if name.endswith("TRANSLATIONS"):
                scope = name.rpartition("_")[0].lower() or "board"
                for english, shown in ast.literal_eval(node.value).items():
                    readable, chinese = shown if isinstance(shown, tuple) else (None, shown)
                    yield Declaration(english, chinese, scope, readable), node


@cache
def modules():
    """The source of each module that may declare a text."""
    sources = (file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    return [each for each in sources if re.search("bilingual|TRANSLATIONS", each)]


@cache
def source(*patterns):
    files = (file for pattern in patterns for file in PACKAGE.rglob(pattern))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def variants(name):
    """The benchmark under each combination of its choices, with and without a judge."""
    kind = benchmark_class("own", name)
    choices = {"shots": [0, 2, 5], "criteria": [list(CRITERIA)], "fixtures": [None, "data"]}
    choices |= {"kind": [name], "file": ["questions.csv"], "shots": [None]} if name in KINDS else {}
    for key, field in kind.Entry.model_fields.items():
        if get_origin(field.annotation) is Literal:
            choices[key] = get_args(field.annotation)
        elif field.annotation is bool and key != "closed":
            choices[key] = [False, True]
    choices |= {"criteria": [["有礼貌"]]} if name == "checklist" else {}
    choices |= {"baseline": ["基线"]} | ({} if name == "choice" else {"method": ["generate"]})
    choices = {key: values for key, values in choices.items() if key in kind.Entry.model_fields}
    for has_judge, *values in product([False, True], *choices.values()):
        entry = kind.Entry(**dict(zip(choices, values, strict=True)))
        cls = OwnLikelihood if getattr(entry, "method", None) == "likelihood" else kind
        yield cls(name, entry, PACKAGE, has_judge=has_judge)


def names_in(group):
    yield group.name
    for member in group.members:
        yield from [member] if isinstance(member, str) else names_in(member)


def described(benchmark):
    scoring, whole = benchmark.scoring(), benchmark.part_of()
    yield from [benchmark.title, benchmark.content_note, *benchmark.labels(), *scoring.verdicts]
    yield from names_in(scoring.tree) if scoring.tree else []
    for metric in scoring.metrics:
        yield from [getattr(metric, "title", None), getattr(metric, "measure", None)]
        yield from getattr(metric, "denominator", [])
    for method in [benchmark.methodology(), *([whole.methodology] if whole else [])]:
        yield from [method.measures, method.grading, method.formula, *method.departures]
        for each in method.sources:
            yield from [each.title, each.credit, each.licence]


def shipped():
    """The text that comes with evalsite, outside the benchmarks."""
    yield from [*DIMENSION_TITLES.values(), *get_args(Ending), SiteSettings().title]
    demo = tomllib.loads(source("demo/evalsite.toml"))
    reported = in_english(tomllib.loads(source("reported/tables/index.toml")))
    for entry in [demo["site"], *demo["benchmarks"].values(), *reported.values()]:
        yield from map(entry.get, ["title", "description", "label", "source", "note"])
    for notes in benchmark_notes([*BUILT_IN, *SUITES]).values():
        yield from [notes.summary, notes.scale, notes.score_unit, *notes.column_titles.values()]
    for file in PACKAGE.glob("board/reported/tables/*.csv"):
        columns = file.read_text(encoding="utf-8").partition("\n")[0].split(",")
        yield from set(columns) - NOT_SCORES


@cache
def board_texts():
    benchmarks = (benchmark for name in (*BUILT_IN, *KINDS) for benchmark in variants(name))
    return {*shipped(), *(text for each in benchmarks for text in described(each))} - {None}


@pytest.fixture(scope="module")
def question_names():
    """The categories and tags of the built-ins. Only questions that load quickly are read."""
    names = {*(name for name, _ in household._TYPES.values()), *(part.name for part in PARTS)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALSITE_DATA", str(shared("data")))
        for name in QUICK_TO_LOAD:
            for question in next(variants(name)).questions():
                names |= {question.category, *question.tags, *question.tags.values()}
    return names


def untranslated(texts):
    """The texts whose Chinese has a Latin word that is no name, and in no declared Chinese."""
    word = re.compile("[A-Za-z]{2,}")
    declared = " ".join(each.chinese for each in declarations() if each.scope == "board")
    kept = set(word.findall(PLACEHOLDER.sub("", declared)))
    chinese = (NAMES.sub("", CHINESE.translate(text)) for text in texts)
    return {text for text in chinese if set(word.findall(text)) - kept}


def test_both_languages_have_the_same_keys_and_placeholders():
    english, chinese = wording("en"), wording("zh")
    assert english.keys() ^ chinese.keys() == set()
    assert [
        key for key in english if placeholders(english[key]) != placeholders(chinese[key])
    ] == []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_file_hides_an_entry_of_another(language):
    keys = [key for file in tables(WORDING / language) for key in file]
    assert {key for key in keys if keys.count(key) > 1} == set()


def test_every_key_is_used():
    """A key that is put together at run time counts if its section and its ending are named."""
    pages, code = source("site/**/*.html", "site/**/*.py"), source("*.html", "*.py", "*.js")
    words = set(re.findall(r"\w+", code))
    named = set(re.findall(r"""["'](\w+\.\w+)["']""", pages))
    openings = re.findall(r"""["'](\w+)\.(\w*)(?:["'] *[~+]|\{|%s)""", pages)
    openings += [(section, "") for section in re.findall(r"""section\(["'](\w+)""", pages)]

    def is_used(key):
        section, name = key.split(".")
        if key in named or (section in words and f'}}.{name}"' in pages):
            return True
        prefixes = [prefix for within, prefix in openings if within == section]
        rests = (name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix))
        return any(
            rest in words or re.sub("^[a-z]+_|_[a-z]+$", "", rest) in words for rest in rests
        )

    assert [key for key in wording("en") if not is_used(key)] == []


def test_all_that_a_benchmark_says_of_itself_is_translated():
    assert untranslated(board_texts()) == set()
    assert untranslated(["The criteria follow. This is new."]) == {"各评分项如下。This is new."}


def test_categories_and_tags_are_translated(question_names):
    assert untranslated(question_names) == set()


def test_no_entry_of_a_table_of_translations_is_dead(question_names):
    """Each helps to translate a known text, or its English stands in other code or in a table."""
    texts = [*board_texts(), *question_names, *COMPOSED]
    chinese = "\n".join(map(CHINESE.translate, texts))
    code = source("*.py", "*.csv", "builtin/*.toml", "demo/**/*.jsonl")
    code = re.sub(r"(?m)^TRANSLATIONS = \{[^\n]*\}$|^TRANSLATIONS = \{(?s:.*?)^\}", "", code)

    def is_alive(entry):
        if all(piece in chinese for piece in re.split(r"\{\w+\}", entry.chinese)):
            return True
        stem = entry.english.removeprefix("SafetyBench (").removesuffix(")")  # a table per split
        return any(f"{before}{stem}{after}" in code for before, after in ['""', ",,", ",\n"])

    entries = [
        entry
        for module in modules()
        for entry, node in parsed_declarations(module)
        if isinstance(node, ast.Assign) and entry.scope == "board"
    ]
    assert [entry.english for entry in entries if not is_alive(entry)] == []


def test_the_site_finds_every_declaration_in_the_source():
    for module in modules():
        assert set(in_python(module)) == {each for each, _ in parsed_declarations(module)}


def test_a_call_gives_all_of_its_arguments_or_none():
    for module in modules():
        for each, node in parsed_declarations(module):
            given = {keyword.arg for keyword in getattr(node, "keywords", ())}
            if given and None not in given:
                assert given >= placeholders(each.english), each.english


def test_both_languages_of_a_declaration_have_the_same_sentences_and_arguments():
    for each in declarations():
        assert each.scope in get_args(Scope)
        names = [name for name, _ in PLACEHOLDER.findall(each.english)]
        assert sorted(names) == sorted(re.findall(r"\{(.*?)\}", each.chinese)), each.english
        assert len(names) == len(set(names)), each.english
        assert "}{" not in each.english and PLACEHOLDER.sub("", each.english)
        if each.scope == "board":
            assert not BETWEEN_SENTENCES.search(each.english), each.english


def test_no_text_is_declared_with_two_translations():
    ids = [(each.scope, PLACEHOLDER.sub("{}", each.english)) for each in declarations()]
    assert [each for each, count in Counter(ids).items() if count > 1] == []


def test_what_a_declaration_writes_is_read_back():
    for each in declarations():
        kinds = dict(PLACEHOLDER.findall(each.english))
        values = {name: 70 + place for place, name in enumerate(kinds)}
        stored = bilingual(each.english, each.chinese, **values)
        if each.scope == "board":
            shown = CHINESE.translate(stored)
        else:
            shown = translate_note(stored, "zh", each.scope)
        assert re.sub(r"(?<=7\d)\.00", "", shown) == each.chinese.format(**values)


@pytest.mark.parametrize("english", COMPOSED)
def test_composed_text_is_translated_part_by_part(english):
    assert CHINESE.translate(english) == COMPOSED[english]
    assert Words("en").translate(english) == english


def test_english_names_are_for_identifiers_of_the_built_ins(question_names):
    names = {PLACEHOLDER.sub("1", each.english) for each in declarations() if each.readable}
    assert names <= question_names | board_texts()
    assert Words("en").translate("python-zh") == "Python (Chinese)"


def test_the_maintainers_translations_come_first_also_within_a_text():
    words = Words("zh", {"Code": "编程", "My {set}": "自{备}"})
    assert words.translate("no ranked result in code") == "以下项目缺少可排名的结果：编程"
    assert words.translate("My {set}: the dev split") == "自{备}：开发集"
    assert words.translate("The task code, as run with x.") == "用 x 运行的任务 编程。"


@given(st.lists(st.sampled_from([*"{}<Zq0\n", "{n}", ". ", "; ", ": ", ", "])).map("".join))
def test_unknown_text_stays_as_it_is(text):
    assert CHINESE.translate(text) == text


def test_names_and_quotations_within_a_declared_text_stay_as_they_are():
    assert (
        CHINESE.translate("The task math, as run with lm-eval.") == "用 lm-eval 运行的任务 math。"
    )
    assert CHINESE.translate("Its table cannot be set up: other") == "无法建表：other"
    assert translate_note("Expected time.", "zh", "episode") == "预期答案为 time。"
    assert translate_note("time", "zh", "code") == "time"
    assert translate_note("No test was found.", "zh", "episode") == "No test was found."


def test_hostile_text_is_only_text():
    assert CHINESE.translate("only {0.__class__}") == "仅限以下类别：{0.__class__}"
    assert CHINESE.translate("only " * 20_000 + "x").endswith("only only x")
    assert CHINESE.translate("x: " * 20_000) == "x: " * 20_000
