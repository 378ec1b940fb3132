"""Plugins that offer tools, answer calls, pass tools on, or score continuations."""

import json

import pytest

from evalsite import Reply
from evalsite.plugins import returns
from tests.support.api import calling, tool
from tests.support.tool_calls import STOCK

EPISODES = '''
from evalsite import Benchmark, Grade, Question

class Episodes(Benchmark):
    """Each question's id names the method that plays it."""

    def questions(self):
        return [Question(name, name, "") for name in vars(Episodes) if name.startswith("it_")]
    def tool_definitions(self, question): return [{"name": "look"}]
    def grade(self, question, answer, judge): return Grade(True)
    async def attempt(self, question, chat):
        reply = await chat.ask()
        await getattr(self, question.id)(chat, reply.tool_calls)

    async def it_forgets(self, chat, calls):
        chat.give_result(calls[0], "one")
        await chat.ask()  # forgets
    async def it_answers_twice(self, chat, calls):
        for _ in "12": chat.give_result(calls[0], "one")  # answers_twice
    async def it_gives_a_dict(self, chat, calls):
        chat.give_result(calls[0], {})  # gives_a_dict
    async def it_gives_an_id(self, chat, calls):
        chat.give_result(calls[0]["id"], "one")  # gives_an_id
    async def it_spoils_the_tools(self, chat, calls):
        chat.tools[0]["function"]["name"] = "a b"
        await chat.ask()  # spoils_the_tools
    async def it_trims_a_call(self, chat, calls):
        for call in calls: chat.give_result(call, "one")
        await chat.ask(chat.messages[2:])  # trims_a_call
    async def it_starts_over(self, chat, calls):
        await chat.ask(chat.messages[:1] * 2)
    async def it_withdraws_the_tools(self, chat, calls):
        while calls: chat.give_result(calls.pop(), "half a pair \\ud83d")
        chat.tools = []
        await chat.ask()
'''
MISTAKES = {
    "forgets": "the call of 'look' has no result. Call chat.give_result(call, text)",
    "answers_twice": "each call of the last reply once",
    "gives_a_dict": "must be text, not dict",
    "gives_an_id": "takes one of a reply's `tool_calls`",
    "spoils_the_tools": "`chat.tools` gave unusable tools: the tool name 'a b'",
    "trims_a_call": "answers no call just before it",
}


def test_a_misuse_of_tools_names_its_line_and_sends_nothing(board, api):
    api.models["m"] = lambda call: calling(("look", {}), ("look", {"far": True}))
    board.write("episodes.py", EPISODES)
    board.configure(models={"m": api.entry()}, benchmarks={"e": {"kind": "episodes.py"}})
    board("run", status=1)
    failures = [message for (message,) in board.query("SELECT message FROM failure")]
    assert len(failures) == len(MISTAKES)
    for name, problem in MISTAKES.items():
        line = EPISODES[: EPISODES.index(f"# {name}")].count("\n") + 1
        assert any(f"episodes.py, line {line}:" in each and problem in each for each in failures)
    assert (len(api.calls), board.query("SELECT sum(score) FROM grade")) == (10, [(2,)])
    offered = [call.tools[0]["function"] for call in api.calls if call.tools]
    assert offered
    assert all(function == {"name": "look"} for function in offered)
    stored = board.query("SELECT tool_calls FROM reply")
    assert {len(json.loads(calls)) for (calls,) in stored} == {2}


RUNNERS = """
from evalsite import Reply, Runner

class Old(Runner):
    def ask(self, request):
        return Reply("58")

class New(Runner):
    takes_tools = True

    def ask(self, request):
        name = request.tools.pop()["function"]["name"]
        if request.messages[-1]["role"] == "tool":
            return Reply(str(int(request.messages[-1]["content"]) + request.messages[1]["provider_data"]["nuts"]))
        call = {"id": "", "name": name, "arguments": '{"item": "bolts"}'}
        return Reply("", tool_calls=[call], provider_data={"nuts": 17})

    def score_continuations(self, request):
        return Reply("", logprobs=[-len(request.continuations.pop()), -1.5])
"""  # noqa: E501
OTHERS = '''
from evalsite import Benchmark, Grade, Question

class Written(Benchmark):
    """A dialogue that holds a call, and offers no tools."""
    def questions(self): return [Question("a", "Go", "")]
    def grade(self, question, answer, judge): return Grade(True)
    def prompt(self, question):
        call = {"id": "x", "name": "count", "arguments": "{}"}
        turn = {"role": "assistant", "content": "", "tool_calls": [call]}
        return [*super().prompt(question), turn, {"role": "tool", "content": "1", "tool_call_id": "x"}]

class Scored(Benchmark):
    """The likelier ending."""
    def questions(self): return [Question("two", "A", ""), Question("three", "B", "")]
    def continuations_to_score(self, question): return [" a", " bb", " c"][: len(question.id) // 2 + 1]
    def grade(self, question, answer, judge): return Grade(list(answer.logprobs) == [-3, -1.5])
'''  # noqa: E501


def test_only_a_runner_that_takes_tools_gets_them(board):
    for name, source in {"runners": RUNNERS, "stock": STOCK, "others": OTHERS}.items():
        board.write(f"plugins/{name}.py", source)
    kinds = {"stock": "stock.py", "written": "others.py:Written", "scored": "others.py:Scored"}
    board.configure(
        models={name: {"runner": f"plugins/runners.py:{name.title()}"} for name in ("old", "new")},
        benchmarks={name: {"kind": f"plugins/{kind}"} for name, kind in kinds.items()},
    )
    assert "takes no tools" in board("run", "-m", "old", status=1).stderr
    assert board.query("SELECT count(*) FROM reply") == [(0,)]
    stderr = board("run", "-m", "new", "-b", "stock", "-b", "scored", status=1).stderr
    assert "it gave 2 `logprobs` for 3 continuations" in stderr
    assert board.query("SELECT score FROM grade") == [(1,), (1,)]
    assert board.query("SELECT count(*), count(latency) FROM reply") == [(3, 3)]


GO = {"role": "user", "content": "Go"}
CALL = {"id": "x", "name": "f", "arguments": "{}"}
CALLED = {"role": "assistant", "content": "", "tool_calls": [CALL]}
RESULT = {"role": "tool", "content": "1", "tool_call_id": "x"}


@pytest.mark.parametrize(
    ("check", "given", "problem"),
    [
        (returns.tools, None, "tools must be a list"),
        (returns.tools, [tool("f"), tool("f")], "two tools are named 'f'"),
        (returns.tools, [{"name": "f", "parameters": {"enum": {1}}}], "cannot be stored as JSON"),
        (returns.continuations, "yes", "unusable list"),
        (returns.continuations, ["a", ""], "an empty text"),
        (returns.prompt, [GO, CALLED], "the call of 'f' has no result"),
        (returns.prompt, [GO, CALLED, GO, RESULT], "the call of 'f' has no result"),
        (returns.prompt, [GO, RESULT], "message 2 is a tool's result, but answers no call"),
        (returns.prompt, [GO | {"tool_calls": [CALL]}, RESULT], "Only the assistant"),
        (returns.prompt, [GO | {"provider_data": {}}], "only a model's reply has"),
        (returns.prompt, [GO, calling(("f", {}), text="")["choices"][0]["message"]], "each a text"),
        (returns.reply, Reply("", tool_calls=[CALL | {"arguments": {}}]), "each a text"),
        (returns.reply, Reply("", provider_data={"a": b""}), "`provider_data` that is not JSON"),
    ],
)
def test_what_a_plugin_may_not_return(check, given, problem):
    with pytest.raises(returns.InvalidReturn, match=problem):
        check(given)
