"""Recipes for what a scripted API cannot stand for: local weights, clashes and withheld parts."""

import re
import shlex
import tomllib
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

import evalsite
from evalsite.benchmarks.registry import BUILT_IN, KINDS, benchmark_class
from evalsite.board.releases.built_ins import built_in_fields
from evalsite.board.types import (
    BenchmarkTable,
    Board,
    Result,
    Setup,
    SummaryStanding,
    SummaryTable,
    Weighting,
)
from evalsite.board.visibility.closed_sets import without_questions
from evalsite.config.loading import load_config
from evalsite.core.description import FILE_KEYS, Amendment, Methodology, Scale
from evalsite.errors import EvalsiteError
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.protocol import public_settings
from evalsite.plugins.runner import make_runner
from evalsite.site.recipes.recipes import benchmark_recipes, model_recipes
from tests.support.api import adds, sums
from tests.support.submissions import clone_of

METHOD = Methodology(measures="", grading="", formula="")


def hosted(name, **identity):
    return Setup(runner="openai", identity={"name": name, **identity})


def table(name, setup, protocol="now", counted_wrong=0, **fields):
    known = {"model": "m", "benchmark": name, "dimension": None, "origin": "measured"}
    result = Result(**known, setup=setup, protocol=protocol, complete=True)
    usual = {"name": name, "title": name, "protocol": "now", "dimension": "code", "scale": Scale()}
    usual |= {"results": [result.model_copy(update={"counted_wrong": counted_wrong})]}
    return BenchmarkTable(**usual | {"methodology": METHOD} | fields)


def release_of(*tables):
    """All count towards one dimension, in which the model has a score."""

    def summary(level, name, parts):
        standings = [SummaryStanding(model="m", score=50, complete=True)]
        weights = dict.fromkeys(parts, 1)
        return SummaryTable(
            level=level, name=name, title=name, weights=weights, standings=standings
        )

    board = Board.model_construct(
        benchmarks=tables,
        weighting=Weighting(dimensions={}),
        dimensions=[summary("dimension", "code", (t.name for t in tables if not t.part_of))],
        overall=summary("overall", "overall", ["code"]),
    )
    return SimpleNamespace(board=board, **built_in_fields(board))


def recipes(*tables):
    return model_recipes(release_of(*tables), "m")


def runs(commands):
    return [line for line in commands.shell.splitlines() if "scores" not in line]


def setup_in(board):
    config = load_config(board.path)
    model = config.models["m"]
    identity = Model(model, make_runner(model, config)).identity
    return Setup(runner=model.entry.runner, identity=identity)


@pytest.mark.parametrize(
    "keys",
    [
        {"runner": "vllm", "engine": {"max_model_len": 512, "tensor_parallel_size": 2}},
        {"runner": "transformers", "dtype": "float32", "sampling": {"stop": ["\n"]}},
    ],
)
def test_with_the_files_it_names_a_local_model_has_the_same_identity(board, keys, monkeypatch):
    monkeypatch.setenv("EVALSITE_CACHE", board.env["EVALSITE_CACHE"])
    weights = board.write("private/step-9/config.json", "{}").parent
    template = board.write("private/chat.jinja", "{{ messages }}")
    board.configure(models={"m": {"model": weights, "chat_template": template, **keys}})
    setup = setup_in(board)

    (recipe,) = recipes(table("simpleqa", setup))
    assert "private" not in recipe.toml
    for file, need in zip((weights, template), recipe.needs, strict=True):
        (board.path / need.name).parent.mkdir(exist_ok=True)
        file.rename(board.path / need.name)
    board.write("evalsite.toml", recipe.toml)
    assert setup_in(board) == setup


def test_a_hub_model_is_pinned_and_a_withheld_engine_value_is_asked_for():
    identity = {"name": "org/m", "commit": "abc", "engine": {"tokenizer": {"fingerprint": "f"}}}
    (recipe,) = recipes(table("simpleqa", Setup(runner="vllm", identity=identity)))
    assert tomllib.loads(recipe.toml)["models"]["m"] == {
        "runner": "vllm",
        "model": "org/m",
        "revision": "abc",
        "engine": {"tokenizer": "PATH_OR_ADDRESS"},
    }
    assert [need.name for need in recipe.needs] == ["engine.tokenizer"]


def test_what_one_file_cannot_hold_gets_another_and_an_outdated_result_gets_none():
    plain, longer = hosted("m"), hosted("m", sampling={"max_tokens": 9})
    first, second = recipes(
        table("a", plain, judge="m", judge_setup=plain),
        table("b", longer, judge="m", judge_setup=plain),
        table("c", plain, protocol="earlier"),
    )
    assert runs(first.commands) == ["evalsite run -m m -b a"]
    assert "evaluate" not in first.toml
    # The judge keeps its id, which is part of the protocol.
    assert runs(second.commands) == ["evalsite run -m m-2 -b b"]
    assert tomllib.loads(second.toml)["models"]["m-2"]["sampling"] == {"max_tokens": 9}


def test_results_under_two_ids_promise_no_overall_score():
    plain, longer = hosted("m"), hosted("m", sampling={"max_tokens": 9})
    *_, last = recipes(table("a", plain, judge="m", judge_setup=plain), table("b", longer))
    assert [each.name for each in last.as_printed.benchmarks] == ["a", "b"]
    assert not (last.as_printed.has_overall or last.with_files.has_overall)


def test_what_needs_the_maintainers_files_runs_apart_and_last():
    own, setup = {"kind": "number", "file": "q.csv"}, hosted("m")
    (recipe,) = recipes(
        table("a", setup, settings=own),
        table("held", setup, settings=own, closed=True),
        table("b", setup, settings=own),
        table("hub", setup, settings={"kind": "number", "dataset": "org/set"}),
        table("agentbench-shop", setup),
        table("simpleqa", setup, judge="a private model"),
    )
    assert runs(recipe.commands) == ["evalsite run -m m -b hub"]
    assert runs(recipe.further_commands) == [
        f"evalsite run -m m -b {names}"
        for names in ("a -b b -b agentbench-shop -b simpleqa", "held")
    ]
    assert [(need.kind, need.name) for need in recipe.needs[1:]] == [
        ("file", "q.csv"),
        ("closed", ""),
        ("file", "b/file/q.csv"),
        ("dataset", "org/set"),
        ("data", "agentbench-shop"),
        ("private_judge", "my-judge"),
    ]
    assert [each.name for each in recipe.with_files.lacking] == ["simpleqa"]


def test_an_imported_result_or_unpublished_corrections_put_the_overall_score_out_of_reach():
    amended = METHOD.model_copy(
        update={"amendments": [Amendment(kind="corrected", question=None, reason=None)]}
    )
    for fields in ({"tool": "inspect"}, {"closed": True, "methodology": amended}):
        (recipe,) = recipes(table("simpleqa", hosted("m")), table("x", hosted("m"), **fields))
        assert [each.name for each in recipe.with_files.lacking] == ["x"]
        assert "--level" not in recipe.commands.shell
    (recipe,) = recipes(table("simpleqa", hosted("m"), counted_wrong=2))
    assert recipe.commands.shell.endswith("--level overall")
    assert tomllib.loads(recipe.toml)["models"]["m"]["count_failures_wrong"] == ["simpleqa"]


def test_a_submission_is_imported_again_with_its_own_sampling(board, api, tmp_path):
    api.models["guest"] = adds
    board.write_rows("q.jsonl", sums(4))
    benchmarks = {"sums": {"kind": "number", "file": "q.jsonl"}}
    sampling = {"temperature": 0.5, "stop": ["END"]}
    board.configure(models={"guest": api.entry(sampling=sampling)}, benchmarks=benchmarks)
    board("run")
    board("export", "--submission", "-m", "guest", "-o", "submissions/m.jsonl")
    ours = clone_of(board, "ours")
    ours.configure(models={"m": {"evaluate": False, "sampling": sampling}}, benchmarks=benchmarks)
    ours("import", "submissions/m.jsonl", "-m", "m")

    (recipe,) = recipes(table("sums", ours.score()["setup"], settings=benchmarks["sums"]))
    assert recipe.commands is None
    reader = clone_of(board, "reader")
    reader.write("evalsite.toml", recipe.toml)
    reader(*shlex.split(runs(recipe.further_commands)[0])[1:])
    assert reader.score("--level", "overall")["score"] == 100


def test_a_composite_is_run_by_its_parts():
    tables = [table("whole", None), *(table(name, None, part_of="whole") for name in "ab")]
    (recipe,) = benchmark_recipes(release_of(*tables), tables[0])
    assert runs(recipe.commands) == ["evalsite run -m my-model -b a -b b"]


def test_only_an_unchanged_copy_of_a_starter_file_is_named_as_one(tmp_path):
    entry = benchmark_class("any", "number").Entry
    starter = entry(kind="number", file="starter:arithmetic.csv")
    assert starter.protocol_settings()["file"] == "starter:arithmetic.csv"
    copy, content = entry(kind="number", file="mine.csv"), starter.file.read_bytes()
    (tmp_path / "mine.csv").write_bytes(content)
    assert copy.where_to_get(tmp_path) == {"file": "starter:arithmetic.csv"}
    (tmp_path / "mine.csv").write_bytes(content.replace(b"1", b"2"))
    assert copy.where_to_get(tmp_path) == {}


def test_an_address_changes_no_result_and_a_closed_set_has_none(tmp_path):
    keys = {"kind": "number", "file": "q.csv"}
    entry, url = benchmark_class("any", "number").Entry, {"url": "https://example.org/q.csv"}
    assert entry(**keys, **url).settings_digest == entry(**keys).settings_digest
    assert entry(**keys, **url).where_to_get(tmp_path) == url
    assert entry(**keys, **url, closed=True).where_to_get(tmp_path) == {}
    assert without_questions(table("closed-since", None, settings=keys | url)).settings == keys


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"file": "starter:fact.csv"}, "Did you mean 'starter:facts.csv'?"),
        ({"file": "q.csv", "url": "example.org/q.csv"}, "the file's own address"),
        ({"file": "q.csv", "url": "https://me:word@example.org/q.csv"}, "no password"),
        ({"dataset": "org/set", "url": "https://example.org/q.csv"}, "`url` goes with `file`"),
    ],
)
def test_a_wrong_source_of_questions_is_explained(board, keys, said):
    board.configure(benchmarks={"own": {"kind": "number", **keys}})
    with pytest.raises(EvalsiteError, match=re.escape(said)):
        load_config(board.path)


def test_an_address_with_a_token_is_refused_and_a_link_for_everyone_is_not(sums_board):
    def run(url, status):
        entry = {"kind": "number", "file": "sums.jsonl", "url": url}
        board.configure(models=models, benchmarks={"sums": entry})
        return board("run", status=status).stderr

    board = sums_board(2, a=adds)
    models = tomllib.loads((board.path / "evalsite.toml").read_text())["models"]
    for query in ("token=canary", "X-Amz-Credential=canary", "sv=2024&sig=canary"):
        said = run(f"https://example.org/sums.jsonl?{query}", status=2)
        assert "no password or token" in said and "canary" not in said
    run("https://example.org/sums.jsonl?rlkey=k3Zq9XyLm2&dl=1", status=0)


def test_python_refuses_an_unknown_level():
    with pytest.raises(EvalsiteError, match='"dimension" or "overall"'):
        evalsite.scores(level="total")


def test_published_settings_hold_no_folder_or_address():
    entries = [benchmark_class("any", kind).Entry for kind in (*BUILT_IN, *KINDS)]
    paths = {
        key
        for entry in entries
        for key, field in entry.model_fields.items()
        if Path in (field.annotation, *get_args(field.annotation))
    }
    assert paths == set(FILE_KEYS)
    graph = benchmark_class("agentbench-kg").Entry
    assert public_settings(graph(graph="/secret/facts.nt")) == {"graph": "facts.nt"}
    assert "secret" not in public_settings(graph(endpoint="http://secret.invalid/q"))["endpoint"]
