"""floor.py URL AT_ONCE MAX_TOKENS: the least that a harness on our libraries can do.

It asks the questions in sums.jsonl, stores the replies in SQLite, and prints the score.
"""

import asyncio
import json
import sqlite3
import sys
from pathlib import Path

import aiohttp
import click  # noqa: F401 (what it costs to import is part of the floor)
import sqlmodel  # noqa: F401


async def main(url, at_once, max_tokens):
    rows = [json.loads(line) for line in Path("sums.jsonl").read_text().splitlines()]
    database = sqlite3.connect("replies.db")
    database.execute("CREATE TABLE reply (question, answer, text)")
    waiting = iter(rows)

    async def work(session):
        for row in waiting:
            messages = [{"role": "user", "content": row["question"]}]
            body = {"model": "sums", "messages": messages, "max_tokens": max_tokens}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                text = (await response.json())["choices"][0]["message"]["content"]
            database.execute("INSERT INTO reply VALUES (?, ?, ?)", (*row.values(), text))

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(at_once)))
    database.commit()
    print(*database.execute("SELECT avg(answer = text) FROM reply").fetchone())


asyncio.run(main(sys.argv[1], *map(int, sys.argv[2:])))
