"""agentbench-kg and starter-graph, on pyoxigraph: embedded, and behind a SPARQL server."""

import asyncio
import os
import re
from contextlib import closing

import pytest
from pyoxigraph import RdfFormat, Store

from evalsite.benchmarks.agents.knowledge_graph.environment import STARTER
from evalsite.benchmarks.agents.knowledge_graph.stores import (
    EmbeddedGraph,
    SparqlEndpoint,
    TooCostly,
)
from evalsite.benchmarks.agents.knowledge_graph.texts import Call, read_reply
from evalsite.benchmarks.agents.knowledge_graph.tools import BadCall, Ontology, Tools
from evalsite.core.grade import HarnessError
from tests.support.agents.knowledge_graph import (
    NAMESPACE,
    graph_for,
    official_tasks,
    solver,
    starter_tasks,
    triple,
)
from tests.support.api import error
from tests.support.needs import shared
from tests.support.processes import children, pause
from tests.support.sparql import SparqlServer

BREAK_THE_RULES = {7, 9, 22, 38, 41, 50, 62, 73, 126, 143}
ANSWER_THEMSELVES = {107, 148}
ANY_SUBJECT = "SELECT DISTINCT ?x WHERE { ?x ?p ?o }"
ONE_FACT = triple("m.a", "r", "m.b")


@pytest.fixture
def set_up(board, api):
    def configure(models, benchmark="agentbench-kg", **entry):
        api.models = models
        if benchmark == "agentbench-kg":
            board.env["EVALSITE_DATA"] = str(shared("data"))
        board.configure(
            models={name: api.entry() for name in models}, benchmarks={benchmark: entry}
        )
        return lambda model: board.score("-m", model, "-b", benchmark)

    return configure


def using(graph, work):
    async def run():
        try:
            return await work(graph)
        finally:
            await graph.close()

    return asyncio.run(run())


def test_the_starter_graph_and_each_ending(board, api, set_up):
    solve = solver(starter_tasks())

    def hasty(call):
        made = re.search("#[0-9]+", call.prompt)
        return f"Final Answer: {made[0]}" if made else solve(call)

    result = set_up(
        {
            "solver": lambda call: solve(call) + "\nObservation: made up\nFinal Answer: #99",
            "hasty": hasty,
            "idle": lambda call: "Final Answer: #0",
            "small": lambda call: (
                error(400, code="context_length_exceeded")
                if "Question: how many" in call.prompt
                else solve(call)
            ),
        },
        "starter-graph",
    )
    board("run")
    results = {each["model"]: each for each in board.scores()}
    assert (results["solver"]["score"], results["solver"]["counts"]["graded"]) == (100, 10)
    assert not any("made up" in str(call.body) for call in api.calls)
    assert (results["idle"]["score"], results["idle"]["metrics"]["turns"]) == (0, 15)
    assert results["idle"]["metrics"]["round_limit"] == 100
    metrics = result("small")["metrics"]
    assert (metrics["context_limit"], metrics["exact_match"], metrics["non_empty"]) == (20, 80, 80)
    # Brackenholm has three ports, of which two export wool.
    (answer,) = board.answers("-m", "hasty", "--id", "0")
    assert answer["score"] == pytest.approx(0.8)
    assert answer["transcript"][-2]["content"].endswith(
        "#0, whose members are of type geography.port"
    )
    assert "agentbench" not in board("scores").stdout.lower()


def test_the_official_questions_are_won_by_their_own_calls(board, set_up):
    tasks = official_tasks()
    board.write("freebase.ttl", graph_for(tasks))
    result = set_up({"solver": solver(tasks)}, graph="freebase.ttl")
    board("run")
    answers = board.answers("-b", "agentbench-kg")
    assert {
        int(a["id"]) for a in answers if a["status"] == "not_evaluable"
    } == BREAK_THE_RULES | ANSWER_THEMSELVES
    assert result("solver")["score"] == 100


def test_an_endpoint_is_played_and_its_address_is_kept_out_of_everything(board, api, set_up):
    tasks = official_tasks("dev")[:4]
    with closing(SparqlServer(graph_for(tasks))) as server:
        result = set_up({"solver": solver(tasks)}, split="dev", endpoint=server.url)
        server.fault = lambda query: (500, {}, server.url.encode()) if "?s " in query else None
        said = board("run", status=1).stderr
        assert "HTTP status 500" in said
        assert result("solver")["counts"]["harness_error"] > 0
        server.fault = lambda query: None
        board("run")
    finished = result("solver")
    assert (finished["score"], finished["counts"]["not_evaluable"]) == (100, 16)
    asked = len(api.calls)
    said += board("run", "--repeats", "2", status=1).stderr
    assert "could not be reached" in said and len(api.calls) == asked
    board("build")
    for part in (server.url.split("/")[2], "private-path"):
        assert part not in said
        assert [file.name for file in board.files_containing(part)] == ["evalsite.toml"]


def test_an_answer_with_a_flood_of_members_loses_only_its_episode(board, set_up):
    task = official_tasks("dev")[0]
    entity, relation = "m.hub", "basketball.basketball_player.position_s"
    flood = "".join(triple(entity, relation, f"m.flood{n}") for n in range(5001))
    store = Store(board.path / "store")
    store.load(graph_for([task]) + flood, RdfFormat.TURTLE)
    store.flush()
    del store

    def greedy(call):
        if call.prompt.startswith("Question"):
            return f"Action: get_relations({entity})"
        return (
            "Final Answer: #0"
            if "#0" in call.prompt
            else f"Action: get_neighbors({entity}, {relation})"
        )

    result = set_up({"greedy": greedy, "solver": solver([task])}, split="dev", graph="store")
    board("run")
    assert (result("greedy")["metrics"]["invalid_action"], result("solver")["score"]) == (100, 100)


@pytest.mark.parametrize(
    ("entry", "status", "said"),
    [
        ({}, 1, "set `endpoint`"),
        ({"graph": "absent.ttl"}, 1, "absent.ttl does not exist"),
        ({"graph": "broken.ttl"}, 1, "broken.ttl cannot be opened"),
        ({"graph": "other.ttl"}, 1, "Check that it is Freebase"),
        ({"endpoint": "localhost/sparql"}, 2, "must be an address"),
        ({"endpoint": "http://127.0.0.1/", "graph": "other.ttl"}, 2, "not both"),
    ],
)
def test_without_a_graph_nothing_is_spent(board, api, set_up, entry, status, said):
    board.write("broken.ttl", "<a> oops")
    board.write("other.ttl", ONE_FACT)
    set_up({"idle": lambda call: ""}, sample=2, **entry)
    assert said in board("run", status=status).stderr
    assert not api.calls


def test_an_embedded_query_that_never_ends_is_stopped_and_others_go_on():
    async def work(graph):
        endless = "SELECT (COUNT(*) AS ?x) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o }"
        queries = map(graph.select, (endless, ANY_SUBJECT, ANY_SUBJECT))
        return [
            *await asyncio.gather(*queries, return_exceptions=True),
            await graph.select(ANY_SUBJECT),
        ]

    stopped, *others = using(EmbeddedGraph(STARTER / "graph.ttl", 1), work)
    assert isinstance(stopped, TooCostly)
    assert list(map(len, others)) == [38] * 3


def test_a_pause_does_not_count_against_an_embedded_query():
    async def work(graph):
        others = set(children(os.getpid()))
        await graph.select(ANY_SUBJECT)
        workers = set(children(os.getpid())) - others
        slow = (
            "SELECT (COUNT(*) AS ?x) { SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } LIMIT 999999 }"
        )
        query = asyncio.create_task(graph.select(slow))
        await asyncio.sleep(0.02)
        await asyncio.to_thread(pause, workers, 2.2)
        return await query

    assert using(EmbeddedGraph(STARTER / "graph.ttl", 2), work) == ["999999"]


@pytest.mark.parametrize(
    ("fault", "raised", "said"),
    [
        (lambda server, query: "DISTINCT" in query and server.hang(), TooCostly, "more than 0.5 s"),
        (lambda server, query: (200, {}, b" " * 2**25), TooCostly, "too long|more than"),
        (lambda server, query: server.hang(), HarnessError, "answers no query"),
        (lambda server, query: (200, {}, b"<html>"), HarnessError, "results in JSON"),
        (lambda server, query: (200, {"X-SQL-State": "S1TAT"}, b""), HarnessError, "cut a result"),
        (lambda server, query: (307, {"Location": server.url}, b""), HarnessError, "status 307"),
    ],
)
def test_who_is_to_blame_when_an_endpoint_gives_no_result(fault, raised, said):
    with closing(SparqlServer(ONE_FACT)) as server:
        server.fault = lambda query: fault(server, query)
        with pytest.raises(raised, match=said):
            using(SparqlEndpoint(server.url, 0.5), lambda graph: graph.select(ANY_SUBJECT))


THINGS = f"""
@prefix : <{NAMESPACE}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:m.start :has :m.start, :m.a, :m.b, :m.c ; :size 99 ; :secret :m.a ;
    :said "yes"@en-GB, "oui"@fr, "plain", "1990-08:00"^^xsd:gYear .
:m.a :size 10 ; :born "-0050"^^xsd:gYear ; :said "of a" .
:m.b :size 10.0 ; :born "-0300"^^xsd:gYear .
:m.c :size "9", "unknown" ; :born "1990-05-01-08:00"^^xsd:date ; :said "of c" .
"""
ONTOLOGY = Ontology.parse(
    b'{"relations": ["said", "has"], "attributes": ["size", "born"]}',
    b"thing has thing\nthing said text\nthing size type.float\nthing born type.datetime\n",
)
START = ["get_relations(Start)", "get_neighbors(Start, has)"]
MEASURED = [*START, "get_attributes(#0)"]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (START[:1], "[has, said]"),
        (MEASURED, "[born, size]"),
        (START, {"m.a", "m.b", "m.c"}),
        ([START[0], "get_neighbors(m.start, said)"], {"yes", "plain", "1990"}),
        ([*START, "count(#0)"], {"3"}),
        ([*MEASURED, "argmax(#0, size)"], {"m.a", "m.b"}),
        ([*MEASURED, "argmin(#0, size)"], {"m.c"}),
        ([*MEASURED, "argmin(#0, born)"], {"m.b"}),
        ([*MEASURED, "argmax(#0, born)", "get_relations(#1)", "get_neighbors(#1, said)"], {"of c"}),
        ([*MEASURED, "argmax(#0, size)", "argmin(#0, size)", "intersection(#1, #2)"], set()),
        (
            [
                *MEASURED,
                "argmax(#0, size)",
                "argmin(#0, size)",
                "intersection(#1, #2)",
                "count(#3)",
            ],
            {"0"},
        ),
        ([*MEASURED, "argmax(#0, size)", "argmin(#0, born)", "intersection(#1, #2)"], {"m.b"}),
        (START[1:], "get_relations(Start) has not listed has"),
        ([START[0], "get_neighbors(Start, secret)"], "has not listed secret"),
        ([START[0], "get_neighbors(Start, has> ?p ?x } #)"], "has not listed"),
        (["get_relations(m.start> ?p ?o . <m.a)"], "neither an entity"),
        ([*START, "argmax(#0, size)"], "get_attributes(#0) has not listed size"),
        ([*START, "get_neighbors(Start, said)", "intersection(#0, #1)"], "thing and text"),
        ([*START, "union(#0, #0)"], "no tool union"),
        ([*START, "count(#0, #0)"], "count(variable)"),
        (["count(Start)"], "not one of the variables"),
        ([*START, "count(#0)", "count(#1)"], "#1 is a number"),
        ([*START, *(f"intersection(#{n}, #{n})" for n in range(7))], "over 100 steps"),
    ],
)
def test_the_tools(things, calls, expected):
    run, graph = things
    tools = Tools(graph, ONTOLOGY, {"Start": "m.start"})
    *earlier, last = [read_reply(f"Action: {call}", ["Start"]) for call in calls]
    for call in earlier:
        run(tools.call(call))
    try:
        observation = run(tools.call(last))
    except BadCall as refusal:
        observation = str(refusal)
    if isinstance(expected, str):
        assert expected in observation
    else:
        assert run(tools.members(re.search("#[0-9]+", observation)[0])) == expected


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    file = tmp_path_factory.mktemp("graph") / "things.ttl"
    file.write_text(THINGS)
    with asyncio.Runner() as runner:
        graph = EmbeddedGraph(file, 60)
        yield runner.run, graph
        runner.run(graph.close())


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("Action: get_relations(JPEG (EXIF 2.2))", Call("get_relations", ("JPEG (EXIF 2.2)",))),
        ("Action: get_neighbors(Canon, Inc., a.b)", Call("get_neighbors", ("canon, inc.", "a.b"))),
        ("Action: get_neighbors('canon', \"a.b\") (so)", Call("get_neighbors", ("canon", "a.b"))),
        ("**Action 2:** `Count(variable #1)`\nAction: count(#2)", Call("count", ("#1",))),
        ("Action: count(#0)\n**Final answer:** #12.", "#12"),
        ("Thought: count(#0)", None),
        ("Action: count(#0", None),
        ("Final Answer: Paris", None),
        ("\n" * 100_000 + "Action: " + "a" * 100_000, None),
    ],
    ids=range(9),
)
def test_reading_a_reply(reply, move):
    assert read_reply(reply, ["canon", "canon, inc.", "JPEG (EXIF 2.2)"]) == move
