"""Whatever a grader or an environment can say of an answer has words in both languages."""

import ast
import json
import re
from typing import get_args

import pytest

from evalsite.benchmarks.agents import environment
from evalsite.benchmarks.agents.cards.texts import TEXTS
from evalsite.benchmarks.registry import BUILT_IN, KINDS
from evalsite.board.compute.gradebook import Gradebook, Mark, QuestionList
from evalsite.board.releases.view import ShownMessage, Transcript
from evalsite.board.types import BenchmarkTable
from evalsite.core.bilingual import PLACEHOLDER
from evalsite.core.description import Mean, Scale, Scoring
from evalsite.core.grade import FAULTS, STATUSES
from evalsite.grading.code import toolchain
from evalsite.grading.extraction.markers import Marker
from evalsite.grading.math import pool
from evalsite.sandbox.types import Exceeded
from evalsite.site.i18n.declarations import declarations
from evalsite.site.i18n.translation import translate_note
from evalsite.site.i18n.words import Words
from evalsite.site.transcripts.explanations import Explanations, figure
from runners.conversation import FinishReason
from tests.site.test_wording import PACKAGE, variants
from tests.support.browser import reader, served

ENGLISH, CHINESE = Words("en"), Words("zh")
HAN = re.compile("[\u4e00-\u9fff]")
VERDICTS = ("correct", "incorrect", "not_attempted")
# By the name of a call: the place of its argument that is, or becomes part of, a grade's reasons.
NOTE_ARGUMENTS = {
    **dict.fromkeys(["MachineLost", "TooCostly", "_Broke", "_reject"], 0),
    "fail": 1,
    "Reward": 1,
    "_failed": 2,
    "EpisodeOutcome": 3,
}


def explanations(words, label=None, scoring=None, **table):
    scoring = scoring or Scoring()
    questions = QuestionList(scoring=scoring, ids=[], categories=[], clusters=[])
    marks = [Mark(status="ok", label=label)]
    gradebook = Gradebook(benchmark="b", marks=marks, protocols={"p": questions}, results={})
    return Explanations(
        words, BenchmarkTable.model_construct(scale=scoring.scale, **table), gradebook
    )


def answer(**fields):
    return Transcript.model_construct(**{"status": "ok"} | fields)


def nodes(*patterns):
    for file in (file for pattern in patterns for file in PACKAGE.glob(pattern)):
        yield from ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def texts(node):
    """What an expression can be, with 7 for all that it does not spell out."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.Call(func=ast.Name("bilingual"), args=[ast.Constant(value=template), *_]):
            return [PLACEHOLDER.sub("7", template)]
        case ast.IfExp():
            return texts(node.body) + texts(node.orelse)
        case ast.BoolOp() | ast.Tuple():
            return [
                text for each in getattr(node, "values", None) or node.elts for text in texts(each)
            ]
        case ast.ListComp():
            return texts(node.elt)
        case ast.JoinedStr():
            found = [""]
            for part in node.values:
                ends = texts(part.value if isinstance(part, ast.FormattedValue) else part) or ["7"]
                found = [start + end for start in found for end in ends]
            return found
    return []


def called(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2]


def rules_in_the_code():
    found = set(get_args(Marker))
    for node in nodes("grading/**/*.py", "benchmarks/**/*.py"):
        if isinstance(node, ast.keyword) and node.arg == "rule":
            found.update(texts(node.value))
        elif isinstance(node, ast.Tuple) and len(pair := texts(node)) == 2 and pair[0] in VERDICTS:
            found.add(pair[1])
    takers = {"Extraction", "Statement", "JsonTexts"} | {
        node.name
        for node in nodes("grading/extraction/*.py", "grading/math/*.py")
        if isinstance(node, ast.FunctionDef) and "rule" in [each.arg for each in node.args.args]
    }
    for node in nodes("grading/extraction/*.py", "grading/math/*.py", "grading/structured/*.py"):
        if called(node) in takers:
            found.update(text for each in node.args[1:] for text in texts(each))
    for node in nodes("grading/math/algebra.py"):
        if isinstance(node, ast.Return):
            found.update(texts(node.value))
    found.update(pool._ENDINGS.values())
    for node in nodes("grading/factual/rules/text.py", "benchmarks/kinds/pairwise.py"):
        if isinstance(node, ast.Assign) and "rule" in ast.unparse(node.targets[0]):
            found.update(texts(node.value))
    return found - {"", "same", "different", "bad_key", *VERDICTS}


def notes_in_the_code(*patterns):
    """Sentences that are passed as a note, named as one, or returned beside an outcome."""
    found = []
    for node in nodes(*patterns):
        if (at := NOTE_ARGUMENTS.get(called(node))) is not None:
            found += [text for each in node.args[at : at + 1] for text in texts(each)]
        elif isinstance(node, ast.keyword) and node.arg == "note":
            found += texts(node.value)
        elif isinstance(node, ast.Assign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if re.search(
                r"\b(notes?|reason|\w+_NOTE|_TOO_LONG|_NONE_PRINTED)\b", ast.unparse(target)
            ):
                found += texts(node.value)
        elif isinstance(node, ast.FunctionDef) and node.name.endswith("_note"):
            returns = (each for each in ast.walk(node) if isinstance(each, ast.Return))
            found += [text for each in returns for text in texts(each.value)]
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
            found += [text for text in texts(node.value) if re.fullmatch(r"[A-Z].* .*\.", text)]
        elif isinstance(node, ast.BoolOp) and isinstance(node.values[-1], ast.Tuple):
            found += [text for text in texts(node.values[-1]) if text.endswith(".")]
        elif called(node) == "append" and re.search("substitutions|lines", ast.unparse(node.func)):
            found += [text.strip() for text in texts(node.args[0]) if text.strip().endswith(".")]
    return {text for text in found if " " in text.strip()}


def left_in_english(label, notes):
    translate = explanations(CHINESE, label).reasons
    return {text for text in map(translate, notes) if re.search("[A-Za-z]{2,} [a-z]{2,}", text)} | {
        note for note in notes if not HAN.search(translate(note))
    }


def test_every_rule_and_no_other_has_a_sentence():
    assert rules_in_the_code() == set(ENGLISH.section("rule"))


@pytest.mark.parametrize("words", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_every_rule_ending_and_fault_is_explained(words):
    endings = [*get_args(toolchain.Ending), *get_args(environment.Ending)]
    cases = [
        *(answer(rule=rule) for rule in rules_in_the_code()),
        *(answer(label=label) for label in endings),
        *(answer(status=status) for status in FAULTS),
    ]
    said = [explanations(words).why(each) for each in cases]
    assert len(set(said)) == len(cases)
    assert [text for text in said if not text.endswith("。" if words is CHINESE else ".")] == []
    assert set(words.section("ending")) == set(get_args(FinishReason))
    assert set(words.section("status")) == set(STATUSES) - {"ok"}
    assert set(words.section("role")) >= set(get_args(ShownMessage.model_fields["role"].annotation))
    for label in [*endings, *VERDICTS, "refused"]:
        assert bool(HAN.search(explanations(words, label).name(label))) == (words is CHINESE)


def test_every_measure_has_a_chinese_title_and_a_scale():
    counts = {"turns", "substitutions", *environment._LOST_TURNS.values()}
    seen = set()
    for name in (*BUILT_IN, *KINDS):
        for scoring in {each.scoring().model_dump_json() for each in variants(name)}:
            scoring = Scoring.model_validate_json(scoring)
            names = {each.measure for each in scoring.metrics if isinstance(each, Mean)}
            names |= set(environment._LOST_TURNS.values()) if "turns" in names else set()
            seen |= names
            for measure in names:
                told = explanations(CHINESE, scoring=scoring)
                values = ({measure: value} for value in (0, 1))
                title, shown = [m for v in values for m in told.measures(answer(measures=v))][-1]
                assert HAN.search(title), measure
                assert measure in counts or re.fullmatch(r"100%|1 / 10|是|否", shown), measure
    assert seen >= {*ENGLISH.section("measure"), *ENGLISH.section("yes_no_measure")}


def test_every_note_of_an_environment_is_translated():
    notes = notes_in_the_code(
        "benchmarks/agents/**/*.py",
        "benchmarks/builtin/agentbench_*.py",
        "benchmarks/builtin/starter_*.py",
    )
    assert len(notes) > 25
    notes = {
        note if note[0].isupper() or note[0] == "7" else f"A statement was stopped: {note}."
        for note in notes
    }
    notes |= {TEXTS[result].format(damage="40%") for result in ("won", "lost")}
    notes |= {f"The machine went over its limit on {limit}." for limit in get_args(Exceeded)}
    notes |= {f"#1 has {n}, and 1 of the key's 2." for n in ("1 member", "1,200 members")}
    assert left_in_english("completed", notes) == set()
    assert left_in_english("completed", {"A new note."}) == {"A new note."}


def test_every_note_of_a_toolchain_is_translated():
    notes = notes_in_the_code("grading/code/**/*.py")
    assert len(notes) > 15
    lies = (node.value for node in nodes("grading/code/**/decoys.py") if type(node) is ast.Yield)
    notes.remove("The solution gave the tests 7.")
    notes |= {
        f"The solution gave the tests an object of the class A that {lie}."
        for node in lies
        for lie in texts(node)
    }
    notes |= {f"Stopped at the {limit} limit." for limit in get_args(Exceeded)}
    assert left_in_english("failed_test", notes) == set()


def test_the_java_launchers_notes_are_translated():
    folder = PACKAGE / "grading/code/java/launcher"
    code = "".join(file.read_text() for file in folder.glob("*.java") if "Decoy" not in file.name)
    said = set(re.findall(r'"([ :]*[A-Za-z]+ [a-z][^"\\]*)(?:\\n)?"', code))
    known = "\n".join(each.english for each in declarations() if each.scope == "code")
    assert len(said) > 5
    assert {text for text in said if text not in known} == set()


@pytest.mark.parametrize(
    ("rule", "chinese"),
    [
        ("match gave I after the message limit", "match 在达到消息数上限后给出 I"),
        ("mean of all epochs; in this one f1 gave 0.5", "对各次作答取 mean；本次 f1 给出 0.5"),
        (
            "max of all epochs; in this one f1 gave x, which Inspect counts as 0",
            "对各次作答取 max；本次 f1 给出 x，Inspect 将其计为 0",
        ),
        ("strict_match", "strict_match"),
    ],
)
def test_an_imported_grade_keeps_the_tools_own_words(rule, chinese):
    told = explanations(CHINESE, "passed", tool="inspect")
    assert told.why(answer(rule=rule)).startswith(f"由 inspect 评分：{chinese}。")
    assert told.reasons("No test was found.") == "No test was found."


def test_a_hosts_episode_has_notes_and_no_judges_reasons():
    assert not explanations(CHINESE, "completed", judge="h", judge_is_host=True).has_judge
    assert explanations(CHINESE, judge="h").has_judge


def test_a_maintainers_criterion_is_a_rating_whatever_its_name():
    metrics = [Mean(name="confidence", title="confidence", measure="confidence")]
    scoring = Scoring(scale=Scale(low=1, high=10, factor=1), metrics=metrics)
    told = explanations(ENGLISH, scoring=scoring)
    assert told.measures(answer(measures={"confidence": 1})) == [("confidence", "1 / 10")]
    assert explanations(ENGLISH).verdict(2 / 3) == "scored 66.67 / 100"


@pytest.mark.parametrize(
    ("value", "shown"), [(100.0, "100"), (0.12345, "0.1235"), (1234567, "1,235,000"), (-0.0, "0")]
)
def test_figures_are_rounded_as_a_browser_rounds_them(value, shown):
    assert figure(value) == shown


@pytest.mark.parametrize(
    ("scope", "label", "tool"),
    [("code", "failed_test", None), ("episode", "completed", None), ("imported", None, "inspect")],
)
def test_a_browser_translates_notes_as_the_examples_do(browser, scope, label, tool):
    declared = [each.english for each in declarations() if each.scope == scope]
    values = ("7", "time", "a: b. c", "it took more than 2 s", *declared[:3])
    lines = [PLACEHOLDER.sub(value, english) for english in declared for value in values]
    expected = [translate_note(line, "zh", scope) for line in lines]
    assert all(map(HAN.search, expected[:: len(values)]))
    script = """async ([explanations, lines]) => {
        const { Explanations } = await import(new URL("explanations.js", location));
        const told = new Explanations({ explanations, words: {} });
        return lines.map((line) => told.note(line));
    }"""
    setup = json.loads(json.dumps(explanations(CHINESE, label, tool=tool).setup()))
    with served(PACKAGE / "site/theme/assets") as address, reader(browser, address) as page:
        page.goto("transcripts/explanations.js")
        assert page.evaluate(script, [setup, lines]) == expected
