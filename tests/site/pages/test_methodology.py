"""The methodology page, and the snippets that repeat a run."""

import json
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from evalsite.util.text import rounded, slug
from tests.support.api import ScriptedApi, adds, number_of, sums
from tests.support.browser import PHONE, reader, rows, served
from tests.support.cli import COMMAND, BoardFolder
from tests.support.data.peer_logs import LOGS
from tests.support.needs import REPOSITORY, program

pytestmark = pytest.mark.xdist_group("site")

MODEL = '-it\'s $(touch hacked) "模型"'
SUMS = "--sums; `touch hacked` <b>"
TEMPLATE = 'Say "it" \\ \u202e\t\n\n{question}'
PASSAGE = f"Once upon a time {'很久很久以前 ' * 30_000}how many were there?"
CLIPBOARD = ["clipboard-read", "clipboard-write"]
CODE = [
    {"id": name, "question": "Write f.", "answer": "def f(): return 1", "tests": tests}
    for name, tests in (("sound", "assert f() == 1"), ("unsound", "assert f() == 2"))
]


def fact_number(call):
    return int(re.search(r"Fact (\d+)", call.prompt)[1])


def player(call):
    if "+ 1000?" not in call.prompt:
        return "```python\ndef f(): return 1\n```" if "Write f" in call.prompt else "Answer: B"
    is_right = number_of(call) % 3 and call.body["temperature"] == 0.5
    return adds(call) if is_right else "Answer: 0"


@pytest.fixture(scope="module")
def ran(tmp_path_factory, browser):
    """A board on which nearly every setting departs from its default.

    Its release needs no file that is not published. In its draft a closed set counts too.
    """
    program("bwrap")
    program("curl")
    board = BoardFolder(tmp_path_factory.mktemp("method") / "board")
    api = ScriptedApi()
    api.models = {
        "served-name": player,
        "grader-v2": lambda call: "A" if fact_number(call) < 6 else "B",
        "strict": lambda call: "A" if fact_number(call) < 4 else "B",
    }
    facts = [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(10)]
    board.write_rows("secret-folder/sums.jsonl", sums(20))
    board.write_rows("secret-folder/edition.jsonl", [{"id": f"q{n}"} for n in range(2, 20)])
    board.write("secret-folder/judge.txt", "{question}\t{reference} {reply}")
    board.write("copy.csv", (REPOSITORY / "evalsite/demo/questions/safety.csv").read_bytes())
    board.write_rows("secret-folder/facts.jsonl", facts)
    board.write_rows("secret-folder/code.jsonl", CODE)
    files = {
        "held.jsonl": board.write_rows("held.jsonl", sums(36)[30:]),
        "long.jsonl": board.write_rows("long.jsonl", [{"question": PASSAGE, "answer": 1}]),
    }
    with served(board.path / "secret-folder") as host:

        def hosted(kind, name):
            return {"kind": kind, "file": f"secret-folder/{name}", "url": host + name}

        models = {
            MODEL: api.entry(model="served-name", take=2, sampling={"temperature": 0.5}),
            "umpire": api.entry(model="grader-v2", evaluate=False, sampling={"seed": 4}),
            "strict": api.entry(evaluate=False),
        }
        benchmarks = {
            SUMS: hosted("number", "sums.jsonl")
            | {"template": TEMPLATE, "sample": 12, "seed": 7, "repeats": 2}
            | {"edition": "secret-folder/edition.jsonl", "sampling": {"max_tokens": 99}}
            | {"weights": {"easy": 3, "hard": 1}}
            | {"corrections": {f"q{n}": {"answer": 0, "reason": "Mended."} for n in (3, 6)}},
            "facts": hosted("factual", "facts.jsonl")
            | {"judge_template": "secret-folder/judge.txt", "exclude": {"10": "Vague."}},
            "code": hosted("code", "code.jsonl"),
            "care": {"kind": "choice", "file": "copy.csv", "dimension": "manners"},
            "agentbench": {"dimension": "manners"},
            "agentbench-cards": {"sample": 1},
            "held": {"kind": "number", "file": "held.jsonl", "closed": True},
        }
        dimensions = {"semantics": {"weight": 2}, "manners": {"title": "Tact", "weight": 0.5}}

        def configure(**more):
            tables = {"models": models, "dimensions": dimensions, "benchmarks": benchmarks | more}
            board.configure(judge={"model": "umpire"}, **tables)

        configure()
        board("run", *(f"--benchmark={name}" for name in benchmarks if name != "held"))
        board("run", "-b", "held", "--limit", 4)
        board("audit", "judge", "strict", "-b", "facts")
        board("release", "first")
        results = {result["benchmark"]: result for result in board.scores()}

        # With another sampling, so that these need a file of their own.
        models[MODEL]["sampling"]["top_p"] = 0.9
        configure(long={"kind": "number", "file": "long.jsonl"})
        board("run", "-b", "held", "-b", "long")
        board("import", LOGS / "inspect/sums-good.eval", f"--model={MODEL}")
        board("build")
        public = board.path / "site/public"
        with served(public) as address:
            yield SimpleNamespace(
                api=api,
                public=public,
                files=files,
                release="first",
                draft=json.loads((public / "versions.json").read_text())[0]["version"],
                results=results,
                open=lambda **options: reader(browser, address, permissions=CLIPBOARD, **options),
            )
    api.close()


def section(page, benchmark):
    return page.locator(f'section:has([id="benchmark-{slug(benchmark)}"])')


def copied(page, within):
    """Each file's snippets, as their buttons put them on the clipboard, and what it links to."""

    def texts(kind, part):
        for button in part.locator(f"[data-snippet={kind}] button").all():
            button.click()
            expect(button).to_have_text("Copied")
            yield page.evaluate("navigator.clipboard.readText()")

    for fold in within.locator(".further summary").all():
        fold.click()
    return [
        {kind: list(texts(kind, recipe)) for kind in ("toml", "shell", "python")}
        | {
            "files": {
                link.inner_text(): page.request.get(link.evaluate("link => link.href")).body()
                for link in recipe.locator(".needs a").all()
            }
        }
        for recipe in within.locator(".recipe").all()
    ]


def followed(ran, recipe, way, board, steps=slice(1)):
    """What is printed on doing as the page says. By default, without the further commands."""
    toml = re.sub(r"https://\w+\.example/v1", ran.api.url, recipe["toml"][0])
    board.write("evalsite.toml", toml.replace("MODEL_NAME", "served-name"))
    for name, content in recipe["files"].items():
        board.write(name, content)
    script = "".join(recipe[way][steps])
    launcher = f'evalsite() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    command = {"shell": ["sh", "-ec", launcher + script], "python": [sys.executable, "-c", script]}
    env = board.env | {"MODEL_API_KEY": "one", "JUDGE_API_KEY": "two", "no_proxy": "127.0.0.1"}
    done = subprocess.run(command[way], cwd=board.path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not (board.path / "hacked").exists()
    return done.stdout


def overall_in(printed, way):
    if way == "python":
        return rounded(float(printed.splitlines()[-1].removeprefix("overall ")), 1)
    return re.search(rf"{re.escape(MODEL)} +([\d.]+)", printed.rpartition("Overall")[2])[1]


def model_page(ran, release):
    with ran.open() as page:
        page.goto(f"{release}/models/{slug(MODEL)}/")
        return SimpleNamespace(
            overall=re.search(r"\d+\.\d", page.locator(".hero").inner_text())[0],
            promise=page.locator(".promise").inner_text(),
            text=page.locator(".reproduce").inner_text(),
            recipes=copied(page, page),
        )


def test_the_methodology_tells_what_ran(ran):
    with ran.open() as page:
        page.goto(f"{ran.release}/methodology/#general")
        assert rows(page, ".method-topic:has(#weights) table") == [
            ["Semantics", "", "", "", "44.4%"],
            [SUMS, "0.0", "100.0", "100.0%", ""],
            ["Code", "", "", "", "22.2%"],
            ["code", "0.0", "100.0", "100.0%", ""],
            ["Factuality", "", "", "", "22.2%"],
            ["facts", "0.0", "100.0", "100.0%", ""],
            ["Tact", "", "", "", "11.1%"],
            ["care", "0.0", "100.0", "50.0%", ""],
            ["AgentBench", "0.00", "8.33", "50.0%", ""],
        ]
        told = {
            SUMS: ["12 of 18", "easy 6", "max_tokens = 99", "What is", "Reference answer"],
            "facts": ["umpire", "name = grader-v2", "template file", "77.8% of 9"],
            "code": ["One more question cannot be graded fairly", "unsound"],
            "held": ["closed, so none is shown", "Only someone who holds its questions"],
        }
        for name, facts in told.items():
            for fact in (*facts, ran.results[name]["protocol"]):
                expect(section(page, name)).to_contain_text(fact)
        assert [row[:3] for row in rows(page, ".confusion")[:2]] == [
            ["correct", "4", "2"],
            ["incorrect", "0", "3"],
        ]
        contents = page.get_by_role("navigation", name="Contents")
        contents.get_by_role("link", name="code").click()
        expect(contents.locator("[aria-current]:visible")).to_have_text("code")
        expect(contents.locator("[aria-current]:visible")).to_be_in_viewport()

        page.set_viewport_size(PHONE)
        contents.locator("summary").click()
        contents.get_by_role("link", name="facts").click()
        expect(contents.get_by_role("link", name="facts")).to_be_hidden()
        expect(page.locator("#benchmark-facts")).to_be_in_viewport()
    published = "".join(
        file.read_text() for file in ran.public.rglob("*") if file.suffix in (".html", ".json")
    )
    for secret in ("secret-folder", ran.api.url, "What is 33 +"):
        assert secret not in published


def test_a_long_question_is_quoted_by_its_ends_and_linked_in_full(ran):
    assert (ran.public / ran.draft / "methodology/index.html").stat().st_size < 100_000
    with ran.open() as page:
        page.goto(f"{ran.draft}/methodology/")
        sample = page.locator("#sample-of-long + dd")
        start, end = sample.locator(".method-text").all_text_contents()
        said = sample.locator(".method-omitted").inner_text()
        sample.get_by_role("link", name="Open the whole text").click()
        whole = page.locator("pre").text_content()
    assert whole.startswith(PASSAGE) and "how many were there?" in end
    assert whole.startswith(start) and whole.endswith(end)
    assert f"the two ends of {len(whole):,} characters" in said


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 800}])
def test_the_contents_stay_at_hand_and_name_the_place(ran, viewport):
    with ran.open(viewport=viewport) as page:
        page.goto(f"{ran.release}/methodology/#grading-of-facts")
        contents = page.get_by_role("navigation", name="Contents")
        here = contents.locator(".here" if viewport is PHONE else "[aria-current]:visible")
        expect(here).to_have_text("facts")
        here.click(trial=True)  # nothing covers it
        expect(here).to_be_in_viewport()
        expect(page.locator("#grading-of-facts")).to_be_in_viewport()


def test_both_languages_have_the_same_anchors(ran):
    english, chinese = (
        re.findall(r'<(?:h[23]|dt) id="([^"]+)"', (ran.public / ran.draft / page).read_text())
        for page in ("methodology/index.html", "zh/methodology/index.html")
    )
    assert english == chinese and len(english) == len(set(english)) > 50


def test_a_benchmarks_snippets_put_another_model_under_its_protocol(ran, tmp_path):
    with ran.open() as page:
        page.goto(f"{ran.release}/methodology/")
        facts = section(page, "facts")
        facts.get_by_text("Run it yourself").click()
        (recipe,) = copied(page, facts)
    board = BoardFolder(tmp_path / "board")
    followed(ran, recipe, "shell", board)
    result, known = board.score(), ran.results["facts"]
    assert result["model"] == "my-model"
    assert (result["protocol"], result["score"]) == (known["protocol"], known["score"])


@pytest.mark.parametrize("way", ["shell", "python"])
def test_a_models_recipe_gives_the_pages_overall_score_in_an_empty_folder(ran, tmp_path, way):
    def essence(results):
        keys = ("model", "protocol", "score", "repeats", "dimension")
        return {
            r["benchmark"]: [r["setup"] and r["setup"]["identity"], *map(r.get, keys)]
            for r in results
            if r["benchmark"] != "held"
        }

    shown, board = model_page(ran, ran.release), BoardFolder(tmp_path / "board")
    assert f"gives this page's overall score, {shown.overall} out of 100" in shown.promise
    (recipe,) = shown.recipes
    printed = followed(ran, recipe, way, board)
    assert overall_in(printed, way) == shown.overall
    assert essence(board.scores()) == essence(ran.results.values())
    assert 0 < ran.results[SUMS]["score"] < 100
    assert "Tact" in board("scores", "--level", "dimension").stdout


@pytest.mark.parametrize("way", ["shell", "python"])
def test_without_a_closed_set_a_recipe_runs_the_rest_and_says_what_it_lacks(ran, tmp_path, way):
    shown, board = model_page(ran, ran.draft), BoardFolder(tmp_path / "board")
    assert f"It does not give the overall score, {shown.overall} out of 100" in shown.promise
    assert "That also rests on: held, long." in shown.promise
    assert "in these dimensions too: Code, Factuality, Tact." in shown.promise
    assert "This site does not publish their file" in shown.text
    assert "Imported results are left out" in shown.text
    first, second = shown.recipes
    printed = followed(ran, first, way, board)
    assert "overall" not in printed.lower()
    assert board.score("-b", "facts")["score"] == ran.results["facts"]["score"]

    for name, file in ran.files.items():
        board.write(name, file.read_bytes())
    assert overall_in(followed(ran, second, way, board), way) == shown.overall
