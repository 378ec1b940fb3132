"""Tools, calls and dialogues are hidden and scanned as prompts and replies are."""

import re

from evalsite.publishing.gate.reading import unpacked
from tests.support.api import calling, tool
from tests.support.boards.tools_board import set_up

SHAPED = "hf_" + "Qm3Zr8Tk1Vw5Yb7Nc2Xd9Lf4Hg6Js0PaEu"
TARGET = {"target": "directory", "path": "out"}
TURN = (
    "The keeper of the Marrowgate lighthouse buys seventeen barrels of lamp oil each winter and "
    "burns three of them before the first thaw"
)
PURPOSE = (
    "Reserves a berth in the Quillwort harbour for any vessel that carries lamp oil, and returns "
    "the number of the pier at which it must unload"
)


def dialogue(first, **row):
    turns = [("user", first), ("assistant", "Noted."), ("user", "Go on.")]
    messages = [{"role": role, "content": content} for role, content in turns]
    return {"messages": messages, "answer": "yes", **row}


def test_a_closed_sets_tools_and_calls_leave_an_old_release_and_exports(board, api):
    set_up(board, api)("run")
    board("release", "one")
    board("build")
    texts = ("Spare tool", "Tells the weather", "12345678901234567890", "Sunny", "will remember")

    def published():
        files = [*board.path.glob("site/public/**/*.*"), *board.path.glob("export/**/*.*")]
        held = "".join(text for f in files if f.is_file() for text in unpacked(f.read_bytes()))
        return [text for text in texts if text in held]

    assert published() == list(texts)
    set_up(board, api, closed=True)("build")
    board("export", "--format", "jsonl", "--output", "export")
    assert list(board.path.glob("export/answers*"))
    assert published() == []


def test_the_gate_reads_calls_and_tools_and_knows_a_closed_dialogue(board, api):
    key = board.env["OWN_KEY"] = "vK9q2Lm7Tz41pWxx"
    # A public dialogue may end as a closed one does.
    said = {"shaped": SHAPED, "turn": TURN, "purpose": PURPOSE, "named": "", "clean": "Go on."}

    def model(call):
        first = call.body["messages"][0]["content"]
        return calling(("note", {"text": said[first]})) if first in said else "yes"

    def tools(id):
        return [tool("note", **{key if id == "named" else "text": "string"})]

    api.models["a"] = model
    board.write_rows("open.jsonl", [dialogue(id, id=id, tools=tools(id)) for id in said])
    board.write_rows("secret.jsonl", [dialogue("Hi."), dialogue(TURN, tools=[tool("f", PURPOSE)])])
    benchmarks = {
        name: {"kind": "exact", "file": f"{name}.jsonl", "closed": name == "secret"}
        for name in ("open", "secret")
    }
    models = {"a": api.entry(api_key_env="OWN_KEY")}
    board.configure(models=models, benchmarks=benchmarks, publish=TARGET)
    board("run")
    board("build")
    refusal = board("publish", status=1).stderr
    assert set(re.findall(r"model a, question (\w+)", refusal)) == said.keys() - {"clean"}
