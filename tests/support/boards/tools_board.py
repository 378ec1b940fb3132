"""A board with a sheet of dialogues and tools, and an episode in which the model calls tools."""

from tests.support.api import calling, tool

WEATHER = tool("weather", "Tells the weather in a <b>city</b> today.", city="string")
TOOLS = [
    WEATHER,
    *(tool(f"spare_{n}", f"Spare tool {n}.", **{f"x{n}": "integer"}) for n in range(6)),
]
ASKS = {"name": "weather", "arguments": '{"city": "Oslo"}'}
SHEET = [
    {"id": "plain", "category": "plain", "question": "Say yes.", "answer": "yes"},
    {
        "id": "chat",
        "category": "dialogue",
        "messages": [
            {"role": "user", "content": "Remember the word yes."},
            {"role": "assistant", "content": "I will remember it."},
            {"role": "user", "content": "Which word was it?"},
        ],
        "answer": "yes",
    },
    {
        "id": "rain",
        "category": "results",
        "tools": TOOLS,
        "messages": [
            {"role": "user", "content": "Does it rain in Oslo?"},
            {"role": "assistant", "tool_calls": [{"id": "given_1", "function": ASKS}]},
            {"role": "tool", "tool_call_id": "given_1", "content": '{"rain": true}'},
        ],
        "answer": "yes",
    },
    {"id": "json", "category": "json", "question": "In JSON?", "answer": '{"cost":"$1 to $2"}'},
    {"id": "calls", "category": "calls", "question": "Look.", "tools": TOOLS, "answer": "yes"},
]
ERRANDS = f"""
from evalsite import Benchmark, Grade, Question

class Errands(Benchmark):
    "Finding out the weather."

    def questions(self):
        return [Question(id=city, text=f"Ask about {{city}}.", reference="") for city in "AB"]

    def tool_definitions(self, question):
        return [{WEATHER!r}]

    async def attempt(self, question, chat):
        while calls := (await chat.ask()).tool_calls:
            for call in reversed(calls):
                chat.give_result(call, f"<i>Sunny</i> for {{call['id']}}")
        return {{}}

    def grade(self, question, answer, judge):
        return Grade(answer.text == "Answer: yes")
"""
# It takes tools once the board has a file named "flag".
TALKER = f"""
from evalsite import Reply, Runner
from runners import Unsupported

class Talker(Runner):
    takes_tools = True

    def ask(self, request):
        if request.tools and not (self.workspace.root / "flag").exists():
            raise Unsupported("server-7 lacks a flag")
        if request.tools and request.messages[-1]["role"] != "tool":
            call = {{"id": "", **{ASKS!r}}}
            return Reply("", tool_calls=[call], provider_data={{"signature": "sealed-thought"}})
        return Reply("Answer: yes")
"""
# Parsing and writing it again would change the numbers.
EXACT = r'{"city":"\u5317 <script>alert(1)</script>","days":1.0,"id":12345678901234567890,"at":[]}'
BROKEN = '{"city": <img src=x>'


def caller(call):
    if call.tools and not call.results:
        return calling(("weather", EXACT), ("<u>spare</u>", BROKEN))
    return '{"cost":"*$1* to $2"}' if "In JSON?" in call.prompt else "Answer: yes"


def with_every_kind(board, api):
    """Configure the board as `set_up` does, with a benchmark of each kind that has no plain key."""
    schema = {"type": "object", "properties": {"cost": {"type": "number"}}, "required": ["cost"]}
    right = [{"name": "weather", "arguments": {"city": "Oslo"}}] * 2
    rows = {
        "tools": [
            {"category": name, "question": "Look.", "tools": [WEATHER], "answer": answer}
            for name, answer in {"needed": right, "needless": []}.items()
        ],
        "json": [{"question": "In JSON?", "schema": schema}],
        "checklist": [
            {"messages": SHEET[1]["messages"], "criteria": ["Is <b>brief</b>.", "Rhymes."]}
        ],
        "pairwise": [{"question": "In JSON?"}],
    }
    judged = {
        "checklist": {"judge": "grader"},
        "pairwise": {"judge": "grader", "baseline": "talker"},
    }
    for kind, own in rows.items():
        board.write_rows(f"{kind}.jsonl", own)
    api.models["grader"] = lambda call: (
        "Verdict 1: yes\nVerdict 2: no" if "Rhymes." in call.prompt else "Verdict: A"
    )
    further = {f"own-{k}": {"kind": k, "file": f"{k}.jsonl", **judged.get(k, {})} for k in rows}
    return set_up(board, api, {"grader": api.entry(evaluate=False)}, further)


def set_up(board, api, models=None, benchmarks=None, **settings):
    """Configure the board, with further keys and benchmarks. `settings` go to both sets."""
    api.models |= {"caller": caller}
    entries = {"caller": api.entry(), "talker": {"runner": "talker.py"}}
    board.write("talker.py", TALKER)
    board.write_rows("sheet.jsonl", SHEET)
    board.write("errands.py", ERRANDS)
    board.configure(
        models=entries
        | {name: entries.get(name, {}) | keys for name, keys in (models or {}).items()},
        benchmarks={
            "sheet": {"kind": "exact", "file": "sheet.jsonl", **settings},
            "errands": {"kind": "errands.py", **settings},
            **(benchmarks or {}),
        },
    )
    return board
