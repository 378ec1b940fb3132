"""Web shopping: the catalogue's loader, search on real FTS5, the pages and the reward."""

import json
import shutil
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.benchmarks.agents import large_json
from evalsite.benchmarks.agents.folders import FolderEntry
from evalsite.benchmarks.agents.shop.catalogue import (
    Goal,
    Product,
    build_index,
    open_index,
    read_goals,
    search,
)
from evalsite.benchmarks.agents.shop.pages import Visit, read_action
from evalsite.benchmarks.agents.shop.reward import reward
from evalsite.benchmarks.builtin import agentbench_shop as shop
from evalsite.errors import EvalsiteError
from tests.support.agents.shop import WORLD, doing, solver
from tests.support.api import error

LAMP = Product(
    "L1",
    "Astrey Architect Desk Lamp",
    [49],
    description="It has a clamp mount.",
    bullets=["Two joints"],
    options={"finish": ["matte black", "brass"], "reach": ["2*3 ft [long]"]},
    attributes=["dimmable"],
    query="lamps",
    categories=["Home", "Lighting"],
)
WISH = Goal("", ["dimmable", "clamp mount"], ["black"], 60, "L1", LAMP.title, "lamps", ["Home"])


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    file = tmp_path_factory.mktemp("shop") / "index"
    build_index([WORLD / name for name in shop.FILES], file)
    return file


def write_catalogue(folder, count, **fields):
    """`count` products in the official format, each with a goal."""
    folder.mkdir(exist_ok=True)
    sample = json.loads((WORLD / shop.FILES[0]).read_text())[0]
    products = [sample | {"asin": f"P{n}"} | fields for n in range(count)]
    wish = {"instruction_attributes": ["waterproof"], "instruction_options": []}
    goals = {f"P{n}": [wish | {"instruction": f"wish {n}."}] for n in range(count)}
    for name, content in zip(shop.FILES, [products, {}, goals], strict=True):
        (folder / name).write_text(json.dumps(content))
    return [folder / name for name in shop.FILES]


def test_a_solver_wins_and_each_failure_has_its_ending(board, api):
    api.models = {
        "solver": solver(),
        "mute": lambda call: "I would rather not shop.",
        "lost": doing("click[nowhere]"),
        "hostile": doing(
            'search[" OR words:* NEAR(a b) ^-{x}); DROP TABLE document; -- \0 \ud83d]',
            "click[{page} {actions}]",
            f"search[{'a.' * 5000} {'[' * 5000}]",
        ),
        "small": lambda call: error(400, code="context_length_exceeded"),
    }
    board.configure(
        models={name: api.entry() for name in api.models}, benchmarks={"starter-shop": {}}
    )
    board("run")
    results = {result["model"]: result for result in board.scores()}
    for model, score, ending in [
        ("solver", 100, "completed"),
        ("mute", 0, "invalid_format"),
        ("lost", 0, "round_limit"),
        ("hostile", 0, "round_limit"),
        ("small", 0, "context_limit"),
    ]:
        assert (results[model]["score"], results[model]["metrics"][ending]) == (score, 100), model
    assert results["lost"]["metrics"]["turns"] == 10
    answers = board.answers("-m", "solver")
    assert len(answers) == 10
    assert all(a["transcript"][-1]["content"].startswith("You have bought") for a in answers)
    assert "agentbench" not in board("scores").stdout.lower()


def test_the_files_are_in_the_protocol_and_their_folder_is_not(board, api):
    api.models = {"solver": solver()}

    def run_from(folder):
        benchmarks = {"agentbench-shop": {"folder": folder, "sample": 2}}
        board.configure(models={"solver": api.entry()}, benchmarks=benchmarks)
        board("run")
        return board.score()

    (board.path / "first").mkdir()
    for name, small in zip(shop.FILES, shop.SMALL_FILES, strict=True):
        shutil.copy(WORLD / name, board.path / "first" / small)
    first = run_from("first")
    assert (first["benchmark"], first["score"]) == ("agentbench-shop", 100)
    assert "not the full official data" in board("doctor").stdout

    calls = len(api.calls)
    (board.path / "first").rename(board.path / "second")
    assert run_from("second")["protocol"] == first["protocol"]
    assert len(api.calls) == calls

    products = board.path / "second" / shop.SMALL_FILES[0]
    products.write_text(products.read_text().replace("$6.99", "$7.99"))
    assert run_from("second")["protocol"] != first["protocol"]


@pytest.mark.parametrize(
    ("entry", "products", "said"),
    [
        ({}, "[]", "github.com/princeton-nlp/WebShop"),
        ({"folder": "absent"}, "[]", "absent is no folder"),
        ({"folder": "."}, "[]", "items_shuffle.json is missing"),
        ({"folder": "files"}, "[]", "has no goal for any product"),
        ({"folder": "files"}, '[{"asin": "nan"}, {"asin": "B1"}]', "entry 2 is not"),
        ({"folder": "files"}, '[{"asin": "B', "download the file again"),
        ({"folder": "files", "split": "dev"}, None, "the dev split starts after 200"),
    ],
)
def test_missing_or_bad_files_stop_the_run_before_it_asks(board, api, entry, products, said):
    shutil.copytree(WORLD, board.path / "files")
    if products:
        board.write("files/items_shuffle.json", products)
    board.configure(models={"a": api.entry()}, benchmarks={"agentbench-shop": entry})
    assert said in board("run", status=2).stderr
    assert not api.calls
    assert not list(board.path.parent.glob("cache/worlds/*.partial"))


def test_a_cache_that_cannot_be_written_is_named_with_its_remedy(board):
    board.configure(benchmarks={"starter-shop": {}})
    (board.path.parent / "cache" / "worlds").write_text("in the way")
    assert "Set EVALSITE_CACHE" in " ".join(board("prepare", status=2).stderr.split())


def test_doctor_asks_for_prepare_and_does_not_index(board):
    board.configure(benchmarks={"agentbench-shop": {"folder": str(WORLD)}})
    assert "evalsite prepare agentbench-shop" in board("doctor", status=1).stdout
    prepared = board("prepare")
    assert "10 of 10 questions" in prepared.stdout + prepared.stderr


def test_only_the_official_files_count_and_the_splits_are_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path / "cache"))
    write_catalogue(tmp_path, 300)
    test, dev = (
        shop.Shop("shop", FolderEntry(folder=".", split=split), tmp_path, has_judge=False)
        for split in ("test", "dev")
    )
    assert [q.id for q in test.questions() + dev.questions()] == list(map(str, range(280)))
    assert test.part_of() is None
    monkeypatch.setattr(shop, "OFFICIAL_CHECKSUMS", test.checksums)
    assert (test.part_of().divisor, test.labels()) == (30.7, [])


def test_goals_and_prices_are_seeded(tmp_path):
    files = write_catalogue(tmp_path, 40, pricing="$1.50 - $1,200.00", full_description="\udc00")
    for name in ("one", "other"):
        build_index(files, tmp_path / name)
    goals = read_goals(tmp_path / "one")
    assert goals == read_goals(tmp_path / "other")
    assert [goal.asin for goal in goals] != [f"P{n}" for n in range(40)]
    prices = {product.asin: product.price for product in search(tmp_path / "one", "jacket")}
    assert len(set(prices.values())) == 40
    assert {goal.cap is None for goal in goals} == {True, False}
    for goal in goals:
        price = prices[goal.asin]
        assert price + 10 < goal.cap <= price + 40 if goal.cap else price >= 980


def test_the_catalogue_is_never_in_memory_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(large_json, "CHUNK", 2**14)
    files = write_catalogue(tmp_path, 100, unused="x" * 50_000)
    tracemalloc.start()
    try:
        build_index(files, tmp_path / "index")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < files[0].stat().st_size / 5


@given(
    st.dictionaries(st.text(), st.lists(st.text() | st.floats() | st.none() | st.booleans())),
    st.integers(1, 9),
    st.booleans(),
)
def test_streamed_json_is_the_same_wherever_it_is_cut(tmp_path_factory, table, chunk, keyed):
    file = tmp_path_factory.getbasetemp() / "streamed.json"
    expected = list(table.items() if keyed else table.values())
    text = json.dumps(table if keyed else expected, indent=chunk % 3 or None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "CHUNK", chunk)
        file.write_text(text)
        assert list(large_json.entries(file, repr, keyed=keyed)) == list(map(repr, expected))
        file.write_text(text[:-chunk])
        with pytest.raises(EvalsiteError):
            list(large_json.entries(file, repr, keyed=keyed))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("merino SOCK for hikes", "Harrowfell Merino Hiking Socks"),
        ("poncho NOT emergency", "Tolvane Emergency Rain Poncho"),
        ('text:"poncho*', "Tolvane Emergency Rain Poncho"),
        ("<r> architect's", "Astrey Architect Desk Lamp"),
        ("ponch*", None),
        ("the () AND", None),
    ],
)
def test_search_reads_words_and_no_syntax(index, query, best):
    assert next((product.title for product in search(index, query)), None) == best


@given(st.lists(st.text("\"*^:(){}+-\0 '") | st.sampled_from(["NOT", "NEAR("]), max_size=4))
def test_no_word_is_syntax_to_the_index(index, words):
    with open_index(index) as opened:
        assert len(opened.search([*words, "poncho"], 50)) == 1


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Thought:\nI will click[x].\n\nAction:\nsearch[red hat]", ("search", "red hat")),
        ("**ACTION:** `Click[Buy\u200b Now]`", ("click", "Buy Now")),
        ("Action: click[10 ft [long]] and then click[buy now]", ("click", "10 ft [long]")),
        ("Action: click[a [b]", ("click", "a [b")),
        ("Action: search[ ]", None),
        ("Action: search[hat", None),
        ("click[buy now]", None),
    ],
)
def test_reading_an_action(reply, action):
    assert read_action(reply) == action


def test_walking_through_the_pages():
    visit = Visit("a lamp")
    visit.show_results([replace(LAMP, asin=f"X{n}") for n in range(10)] + [LAMP])
    both = {"finish": "brass", "reach": "2*3 ft [long]"}
    for label, shown, chosen in [
        ("l1", "Page 1 (Total results: 11) [SEP] Next >", {}),
        ("next >", "< Prev [SEP] Next > [SEP] L1 [SEP] Astrey Architect Desk Lamp [SEP] $49", {}),
        ("l1", "finish [SEP] matte black [SEP] brass", {}),
        ("Matte  Black", "Buy Now", {"finish": "matte black"}),
        ("brass", "Buy Now", {"finish": "brass"}),
        ("2*3 ft [long]", "Buy Now", both),
        ("features", "< Prev [SEP] Two joints\n", both),
        ("buy now", "Two joints", both),
        ("< prev", "Price: $49.00", both),
        ("< prev", "Page 2", {}),
        ("< prev", "Page 1", {}),
        ("back to search", '"has_search_bar": true', {}),
    ]:
        visit.click(read_action(f"Action: click[{label}]").argument)
        assert shown in visit.observation(), label
        assert (visit.chosen, visit.bought) == (chosen, None), label


@pytest.mark.parametrize(
    ("goal", "product", "chosen", "score"),
    [
        ({}, {}, ["matte black"], 1),
        ({}, {}, ["brass"], 3 / 4),
        ({}, {"prices": [61]}, [], 2 / 4),
        ({"cap": None}, {"prices": [6100]}, [], 3 / 4),
        ({}, {"attributes": ["fully dimable", "Dimmable light"]}, [], 3 / 4),
        ({}, {"attributes": ["dim"], "description": ""}, [], 1 / 4),
        ({}, {"title": "Garden Hose"}, ["black"], 0),
        ({"title": "New Lamp for the Desk"}, {"title": "New Hose for the Yard"}, ["black"], 0),
        ({"title": "Lamp " + "Oak " * 10}, {}, ["black"], 0.1),
        ({"title": "Lamp Oak Ash Elm Yew"}, {}, ["black"], 1),
        ({"title": "Lamp Oak Ash Elm Yew", "query": "wood"}, {}, ["black"], 0.5),
        ({"title": "2", "query": "wood", "categories": LAMP.categories}, {}, ["black"], 1),
    ],
)
def test_reward(goal, product, chosen, score):
    assert reward(replace(WISH, **goal), replace(LAMP, **product), chosen).score == score
