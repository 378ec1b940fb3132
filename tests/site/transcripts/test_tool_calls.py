"""Tools, calls and dialogues in transcripts, and models that take no tools."""

import csv
import gzip
import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from evalsite.board.releases.view import TRANSCRIPT_FILE
from evalsite.board.results.readable import readable_arguments, readable_json
from tests.site.conftest import opened
from tests.site.transcripts.test_examples import said_by, unfold
from tests.support.api import ScriptedApi
from tests.support.boards.tools_board import BROKEN, EXACT, TOOLS, set_up, with_every_kind
from tests.support.browser import PHONE, rows, serious_findings
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")

KINDS = ("tools", "json", "checklist", "pairwise")
LAID_OUT = """{
  "city": "北 <script>alert(1)</script>",
  "days": 1.0,
  "id": 12345678901234567890,
  "at": []
}"""
ARGUMENTS = {
    EXACT: LAID_OUT,
    " ": "{}",
    r'{"a":"\ud800"}': r'{"a": "\ud800"}',
    '{ "a":1,"a" : [ {} , "\\"],\\\\" ] }': '{"a": 1, "a": [{}, "\\"],\\\\"]}',
    **dict.fromkeys([BROKEN, "[1]", '"a"', '{"a": NaN}', "{'a': 1}"]),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    with closing(ScriptedApi()) as api:
        board = with_every_kind(BoardFolder(tmp_path_factory.mktemp("tools") / "board"), api)
        board("run")
    board("release", "one")
    board("build")
    with opened(board, browser) as built:
        yield built


def test_arguments_are_laid_out_with_no_value_changed(site):
    calls = [{"id": "", "name": "f", "arguments": written} for written in ARGUMENTS]
    assert list(map(readable_arguments, calls)) == list(ARGUMENTS.values())
    assert [readable_json(text) for text in ("[1, 2]", "{1, 2}", '{"a": 1} and')] == [None] * 3
    with site.open() as page:
        page.goto("one/")
        script = """async (calls) =>
          calls.map((await import("./assets/transcripts/readable.js")).readableArguments)"""
        assert page.evaluate(script, calls) == list(ARGUMENTS.values())


def test_each_result_is_shown_with_its_call(site):
    with site.open(viewport=PHONE, color_scheme="dark") as page:
        page.goto("one/transcripts/errands/")
        unfold(page)
        expect(page.locator(".question summary")).to_have_text("Tools offered (1): weather")
        expect(page.locator(".call-heading")).to_have_text(
            [
                "Calls weather call_0",
                "Calls <u>spare</u> call_1",
                "Result of <u>spare</u> call_1",
                "Result of weather call_0",
            ]
        )
        assert page.locator(".call .verbatim").all_text_contents() == [LAID_OUT, BROKEN]
        expect(page.locator(".call:has(.warning) .verbatim")).to_have_text(BROKEN)
        expect(page.locator(".example :is(b, i, u, img, script)")).to_have_count(0)
        page.goto("one/zh/transcripts/sheet/")
        unfold(page)
        expect(page.locator(".dialogue .given.assistant")).to_contain_text(["remember", "Oslo"])
        expect(page.locator(".answer > .absent")).to_have_count(0)
        assert serious_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize(
    "folder, name", [("", "sheet"), ("zh/", "errands"), *(("", f"own-{kind}") for kind in KINDS)]
)
def test_the_browser_shows_the_same_cards(site, folder, name):
    inputs = json.loads((site.public / "one/page-inputs.json").read_text())
    examples = TRANSCRIPT_FILE.validate_python(inputs["rendition"]["examples"][name])
    with site.open() as page:
        page.goto(f"one/{folder}transcripts/{name}/")
        for example, said in [(e, said_by(page.locator(f"#{e.anchor}"))) for e in examples]:
            page.goto(f"one/{folder}transcripts/{name}/all/?model={example.model}&id={example.id}")
            expect(page.locator(".answer .folds")).to_have_count(1)
            unfold(page)
            assert said_by(page.locator(".answer")) == said


def test_what_stands_in_for_a_reference_is_shown(site):
    with site.open() as page:
        page.goto("one/transcripts/own-checklist/")
        expect(page.locator(".question dt")).to_have_text(["Criteria"])
        expect(page.locator(".criteria li")).to_have_text(["Is <b>brief</b>.", "Rhymes."])
        page.goto("one/transcripts/own-json/")
        expect(page.locator(".question .json")).to_contain_text('"required": ["cost"]')
        page.goto("one/transcripts/own-tools/")
        expect(page.locator(".question dd").last).to_have_text("no tool call")
        page.goto("one/transcripts/own-pairwise/all/?model=caller")
        expect(page.locator(".baseline .reply")).to_have_text("Answer: yes")


def test_a_file_defines_each_tool_once(site):
    files = [gzip.decompress(file.read_bytes()) for file in site.public.glob("transcripts/*.gz")]
    (file,) = (each for each in files if b"Spare tool" in each)
    assert file.count(b"Spare tool 5") == 1
    assert [each.tools for each in TRANSCRIPT_FILE.validate_json(file) if each.tools] == [TOOLS] * 2
    assert (site.public / "one/page-inputs.json").read_text().count("Spare tool 5") == 1
    site.board("verify", "site/public")


def test_the_table_says_that_a_model_takes_no_tools(site):
    with site.open() as page:
        page.goto("one/dimensions/semantics/")
        *_, row = rows(page, ".unranked")
        assert row[1:3] == ["the model does not take tools", "66.7"]
        assert row[-5:].count("100.0") == 2  # its categories without tools
        page.goto("one/zh/transcripts/errands/all/?model=talker&id=A")
        expect(page.locator(".answer")).to_contain_text("该模型不支持")
        page.goto("one/zh/models/talker/")
        expect(page.get_by_text("该模型不支持工具调用")).not_to_have_count(0)
    assert not [file for file in site.board.files_containing("server-7") if "public" in file.parts]


def test_commands_and_sql_show_the_calls(site):
    board = site.board
    said = board("answers", "-m", "caller", "--id", "A", "--id", "rain").stdout
    assert f"--- assistant, calls weather (call_0)\n{LAID_OUT}\n" in said
    assert f"not a valid JSON object\n{BROKEN}\n--- tool, result of <u>spare</u> (call_1)" in said
    assert "--- assistant, given, calls weather (given_1)" in said
    answers = {each["id"]: each for each in board.answers("-m", "caller", "-bsheet", "-berrands")}
    assert not {"tools", "tool_calls", "dialogue_turns"} & answers["plain"].keys()
    assert [call["arguments"] for call in answers["calls"]["tool_calls"]] == [EXACT, BROKEN]
    sql = "SELECT id, transcript, tools, tool_calls FROM answers WHERE model = 'caller'"
    sql += " AND benchmark IN ('sheet', 'errands')"
    for id, *cells in board.query(sql):
        turns = [
            {k: v for k, v in t.items() if k != "reasoning"} for t in answers[id]["transcript"]
        ]
        expected = [turns, answers[id].get("tools"), answers[id].get("tool_calls")]
        assert [cell and json.loads(cell) for cell in cells] == expected


def test_the_audit_sheet_has_the_dialogue_and_the_calls(board, api):
    api.models["grader"] = lambda call: "A"
    set_up(board, api)
    board.configure(
        models={"caller": api.entry(), "grader": api.entry(evaluate=False)},
        benchmarks={"sheet": {"kind": "factual", "file": "sheet.jsonl", "judge": "grader"}},
    )
    board("run")
    board("audit", "sample", "-b", "sheet", "sample.csv")
    with (board.path / "sample.csv").open(encoding="utf-8-sig", newline="") as stream:
        questions = "".join(row["question"] for row in csv.DictReader(stream))
    assert "[tool call] weather(" in questions
    assert "[tools]\nweather: Tells" in questions
