"""A board of fictional models with every kind of result, evaluated and not yet built."""

import asyncio
import json
from contextlib import closing

from tests.support.api import ScriptedApi
from tests.support.boards.sample_benchmarks import sample_benchmarks
from tests.support.boards.sample_models import Fictional, judge
from tests.support.cli import BoardFolder

SITE = {
    "title": "Sample Leaderboard",
    "translations": {"zh": {"Privacy": "隐私"}},
    "description": "Fictional models, with scripted replies.",
    "languages": ["en", "zh"],
}
GAME = "starter-guess"


def sample_board(folder, models=3, size=12):
    """The fourth model is replayed from a file that ends early, and plays no game."""
    board = BoardFolder(folder / "board")
    benchmarks = sample_benchmarks(size)
    players = [Fictional(number) for number in range(models)]
    entries = {GAME: {}}
    for name, benchmark in benchmarks.items():
        board.write_rows(f"{name}.jsonl", benchmark.rows)
        entries[name] = benchmark.entry | {"file": f"{name}.jsonl"}
    with closing(ScriptedApi()) as api:
        tables = {
            "site": SITE,
            "judge": {"model": "umpire"},
            "models": {"umpire": api.entry(evaluate=False)},
            "benchmarks": entries,
        }
        board.configure(**tables)
        asked = questions_by_prompt(board, benchmarks)
        api.models["umpire"] = judge
        for player in players:
            if player.number == 3:
                board.write_rows("replies.jsonl", collected_replies(player, benchmarks))
                runner = {"runner": "replay", "file": "replies.jsonl"}
            else:
                api.models[player.name] = scripted(player, benchmarks, asked, player.guesses)
                runner = api.entry()
            tables["models"][player.name] = runner | player.entry()
        board.configure(**tables)
        board("run", *options("-m", set(api.models) - {"umpire"}))
        if models > 3:
            board("run", "-m", players[3].name, *options("-b", benchmarks), status=1)
    return board


def options(flag, names):
    return [word for name in sorted(names) for word in (flag, name)]


def questions_by_prompt(board, benchmarks):
    rows = {(name, row["id"]): row for name, each in benchmarks.items() for row in each.rows}
    output = board("prompts", "--format", "jsonl", *options("-b", benchmarks)).stdout
    return {
        each["prompt"]: (each["benchmark"], rows[each["benchmark"], each["id"]])
        for each in map(json.loads, output.strip().split("\n"))
    }


def scripted(player, benchmarks, asked, plays):
    async def answer(call):
        await asyncio.sleep(player.latency)
        if call.prompt not in asked:
            return player.completion(call.body["messages"], plays(call))
        name, row = asked[call.prompt]
        return player.completion(call.body["messages"], *_reply(player, name, benchmarks, row))

    return answer


def collected_replies(player, benchmarks):
    """All but the last two of `maths`."""
    rows = []
    for name, benchmark in benchmarks.items():
        for row in benchmark.rows[: -2 if name == "maths" else None]:
            text, finish_reason = _reply(player, name, benchmarks, row)
            reply = {"benchmark": name, "id": row["id"], "reply": text}
            for repeat in range(benchmark.entry.get("repeats", 1)):
                rows.append(reply | {"finish_reason": finish_reason, "repeat": repeat})
    return rows


def _reply(player, name, benchmarks, row):
    attempt = player.attempt(name, row)
    text = benchmarks[name].reply(row, attempt)
    if not attempt.is_right and attempt.chance.random() < 0.1:
        return text[: len(text) // 2], "length"
    return text, "stop"
