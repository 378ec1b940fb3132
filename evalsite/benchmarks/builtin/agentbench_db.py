"""AgentBench's database tasks: answer from a table, or change it, with SQL."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.agentbench import AgentBenchPart, Seconds, SplitEntry
from evalsite.benchmarks.agents.database import servers
from evalsite.benchmarks.agents.database.servers import EpisodeDatabase, MariaDBPool, Overrun
from evalsite.benchmarks.agents.dialogue import ContextLimit, Dialogue, alternating
from evalsite.benchmarks.agents.environment import Ending, EpisodeOutcome
from evalsite.benchmarks.base import Workload
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Group, Source
from evalsite.core.grade import HarnessError
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.code.fences import fenced_blocks
from evalsite.grading.extraction.cleaning import clean
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole
from evalsite.util.text import excerpt, fill
from runners import Message

STATEMENTS = 15
GROUPS = ("SELECT", "INSERT", "UPDATE")
FILES = {
    "test": agentbench.download(
        "data/dbbench/standard.jsonl",
        "d1ac4d67ec39fad083c38944972e392ff100257c755361ee63eaef608ddafcb3",
    ),
    "dev": agentbench.download(
        "data/dbbench/dev.jsonl",
        "eb941c58a7a5651357b19e46aa05070f6cd5a7d83ce70cefd24aa3581e1e1130",
    ),
}
TABLE_SETS = Source(
    title=bilingual(
        "WikiSQL, WikiTableQuestions, SQA, HybridQA and FeTaQA",
        "WikiSQL、WikiTableQuestions、SQA、HybridQA 和 FeTaQA",
    ),
    credit=bilingual(
        "Their authors, and Wikipedia's for the tables",
        "各数据集的作者；表格出自维基百科的编者",
    ),
    licence=bilingual("Each data set's own terms", "以各数据集自身的条款为准"),
)
RULES = f"""\
You work on a MySQL database through me. I will give you a question about a table, or a change to \
make to it. In each turn, first reason about the task, and then do one of two things.

To run SQL, write:

Action: Operation
```sql
SELECT `a column` FROM `a table` WHERE `another column` = 'a value';
```

Put a single statement in the block, on one line and without comments. I run only the first block, \
and reply with the database's raw output. You can run up to {STATEMENTS} statements.

To finish, write:

Action: Answer
Final Answer: ["first value", "second value"]

Finish only when you are sure, since the values must match the right ones exactly. If the task is \
to change the table, make the change first; the list may then hold anything.

A reply in neither form ends the task as a failure."""
AGREEMENT = "Understood."
OVERRUN = "The statement was stopped, which ends the task: {cause}."
_MATCH = bilingual("The final table is the expected one.", "最终的数据表与预期一致。", "episode")
_MISMATCH = bilingual(
    "The final table is not the expected one.", "最终的数据表与预期不符。", "episode"
)

_LONGEST_LITERAL = 10_000
_ACTION = re.compile(r"\baction *+:\s*+(\w*+)", re.IGNORECASE)
_FINAL = re.compile(r"[\s#>-]*+final answer *+:", re.IGNORECASE)

# Types of question.
TRANSLATIONS = {
    "aggregation-{function}": "聚合（{function}）",
    "comparison": "比较",
    "counting": "计数",
    "ranking": "排序",
}


@dataclass(frozen=True)
class Operation:
    """An SQL statement that the model wants to run."""

    statement: str


def read_reply(reply: str) -> Operation | str | None:
    """Read a reply as a statement to run, or as the text of the final answer, or else None.

    The statement and the answer keep their Markdown characters.
    """
    action = _ACTION.search(clean(reply))
    if action and action[1].lower() == "operation":
        code = next((block.code for block in fenced_blocks(reply) if block.language == "sql"), None)
        return None if code is None else Operation(code.strip().replace("\n", " "))
    for line in reply.split("\n"):
        if _FINAL.match(clean(line[:200])):
            return re.split("[:：]", line, maxsplit=1)[-1].strip(" \t\r*`\u200b\ufeff")
    return None


def is_right(answer: str, key: Sequence[str]) -> bool:
    """Whether an answer has the same values as the key, in any order."""
    return set(map(_value, _items(answer))) == set(map(_value, key))


def _items(answer: str) -> list[str]:
    """The values in an answer that is a JSON or Python list. Any other text is one value."""
    if len(answer) <= _LONGEST_LITERAL and answer.startswith(("[", "(", '"', "'")):
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                found = parse(answer)
                return list(map(str, found if isinstance(found, list | tuple) else [found]))
    return [answer]


def _value(text: str) -> float | str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text


class DatabaseEntry(SplitEntry):
    statement_seconds: Seconds = 10
    """The time limit of a statement."""


class DatabaseTasks(AgentBenchPart[DatabaseEntry]):
    Entry = DatabaseEntry
    title = agentbench.title(bilingual("database", "数据库"))
    question_count = 300
    needs = "the sandbox, MariaDB's server"
    episodes_vary = True  # observations can show clocks and process ids
    divisor = 13.0
    workload = Workload(reply_tokens=100, turns=4)
    prompt_templates = [RULES, AGREEMENT, OVERRUN]
    measures = bilingual(
        "Whether a model can answer a question from a table, add a row to it or change it, "
        "with up to {statements:number} SQL statements on a real database.",
        "考查模型能否在真实的数据库上，用至多 {statements} 条 SQL 语句查表作答、"
        "插入一行或修改数据。",
        statements=STATEMENTS,
    )
    sources = [TABLE_SETS]
    grading = bilingual(
        "An answer must have the same values as the key, in any order: numbers by value, "
        "and text exactly. For a change, only the final table counts, however the episode ended. "
        "An SQL error is only an observation.",
        "答案中的各个值须与标准答案相同，顺序不限：数字按数值比较，文本须完全一致。"
        "修改类任务只看最终的表，与交互如何结束无关。SQL 报错只作为反馈返回给模型。",
    )
    formula = bilingual(
        "The score is the mean of the success rates of SELECT, INSERT and UPDATE.",
        "得分为 SELECT、INSERT 和 UPDATE 三类任务成功率的平均值。",
    )
    departures = bilingual_list(
        "The server is MariaDB, where the original has MySQL. Strict mode is off, "
        "since MariaDB would refuse comparisons of text with numbers that MySQL accepts.",
        "本站使用 MariaDB，原版使用 MySQL。严格模式已关闭，"
        "否则 MariaDB 会拒绝一些 MySQL 允许的文本与数字的比较。",
        "The model is not the database's root, and sees no other episode's table. "
        "Its clock stands still, and its random numbers are seeded.",
        "模型没有数据库的 root 权限，也看不到其他交互所用的表。"
        "数据库的时钟固定不动，随机数使用固定种子。",
        "A statement that passes the limit on time, or on memory and disk, loses the episode as an "
        "invalid action.",
        "语句超出时间、内存或磁盘限制时，本次交互按动作无效判为失败。",
        "Tasks whose table cannot be set up, or whose own statement does not give the expected "
        "table, are left out. The original scores them.",
        "无法建表的任务，以及自带语句得不到预期表的任务，均已排除。原版对这些任务照常计分。",
        "The answer is read as a literal, and never run as code. Numbers equal their spelling as "
        "text in longer lists too, and a single value needs no list.",
        "答案按字面量解析，绝不作为代码执行。在含多个值的列表中，数字与其文本写法同样视为相等；"
        "单个值无须写成列表。",
        "Letter case and Markdown emphasis in 'Action' and 'Final Answer' do not matter.",
        "“Action”和“Final Answer”的大小写及 Markdown 强调标记不影响解析。",
        "A first prompt that is too long counts as a context limit, not as a bad format.",
        "首条提示词过长时计为上下文超限，而非格式无效。",
    )
    software = {"database": "MariaDB"}
    tree = Group(name=bilingual("Success rate", "成功率"), members=list(GROUPS))

    @cached_property
    def _servers(self) -> MariaDBPool:
        return MariaDBPool(self.entry.statement_seconds)

    def downloads(self) -> list[Download]:
        return [FILES[self.entry.split]]

    def check_ready(self) -> None:
        servers.check_installed()

    def questions(self) -> list[Question]:
        lines = FILES[self.entry.split].read().splitlines()
        return [_question(number, json.loads(line)) for number, line in enumerate(lines)]

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        tasks = [[question.id, question.reference, question.details] for question in questions]
        key = digest([servers.installation(), self.rules(), tasks])
        file = cache_folder() / "screened" / f"database-{key}.json"
        with suppress(OSError, ValueError):
            return dict(json.loads(file.read_bytes()))
        reasons = {q.id: flaw for q in questions if (flaw := await self._flaw(q))}
        with suppress(OSError):
            write_whole(file, json.dumps(reasons).encode())
        return reasons

    async def _flaw(self, question: Question) -> str | None:
        database = EpisodeDatabase(self._servers, question.details["table"])
        try:
            if question.category == "SELECT":
                await database.fingerprint()
                return None
            await database.run(question.reference)
            if await database.fingerprint() != question.details["fingerprint"]:
                return bilingual(
                    "Its own statement does not give the expected table.",
                    "任务自带的语句得不到预期的表。",
                )
        except servers.BadTable as error:
            return bilingual(
                "Its table cannot be set up: {error:quote}", "无法建表：{error}", error=error
            )
        except Overrun as error:
            raise HarnessError(
                f"MariaDB could not run task {question.id}: {error}. Try on a less busy machine, "
                "or raise `statement_seconds`."
            ) from None
        return None

    def prompt(self, question: Question) -> list[Message]:
        return alternating([RULES, AGREEMENT, question.text])

    def rules(self) -> dict[str, Any]:
        return {
            "version": 1,
            "statements": STATEMENTS,
            "statement_seconds": self.entry.statement_seconds,
            "overrun": OVERRUN,
            "server": servers.declared(),
        }

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        await self._servers.check_starts()
        database = EpisodeDatabase(self._servers, question.details["table"])
        try:
            ending, answer = await _converse(database, dialogue)
        except Overrun as error:
            dialogue.say(fill(OVERRUN, cause=str(error)))
            note = bilingual(
                "A statement was stopped: {cause:note}.",
                "一条语句被终止：{cause}。",
                "episode",
                cause=error,
            )
            return EpisodeOutcome(0, "invalid_action", note=note)
        shown = None if answer is None else excerpt(answer, 500)
        if question.category == "SELECT":
            won = answer is not None and is_right(answer, json.loads(question.reference))
            return EpisodeOutcome(float(won), ending, shown)
        try:
            won = await database.fingerprint() == question.details["fingerprint"]
        except Overrun as error:
            note = bilingual(
                "The table could not be read: {cause:note}.",
                "无法读取数据表：{cause}。",
                "episode",
                cause=error,
            )
            return EpisodeOutcome(0, "invalid_action", shown, note)
        return EpisodeOutcome(float(won), ending, shown, _MATCH if won else _MISMATCH)

    async def close(self) -> None:
        if started := vars(self).pop("_servers", None):
            await started.close()


async def _converse(database: EpisodeDatabase, dialogue: Dialogue) -> tuple[Ending, str | None]:
    for statements_left in range(STATEMENTS, -1, -1):
        try:
            move = read_reply(await dialogue.ask())
        except ContextLimit:
            return "context_limit", None
        if move is None:
            return "invalid_format", None
        if not isinstance(move, Operation):
            return "completed", move
        if statements_left:
            dialogue.say(await database.run(move.statement))
    return "round_limit", None


def _question(number: int, task: dict[str, Any]) -> Question:
    kind, table = task["type"][0], task["table"]
    details: dict[str, Any] = {
        "table": {
            "name": table["table_name"],
            "columns": [column["name"] for column in table["table_info"]["columns"]],
            "rows": table["table_info"]["rows"],
        }
    }
    if kind in GROUPS:
        category, reference = kind, task["label"][0]
        details["fingerprint"] = task["answer_md5"]
    else:
        category, reference = "SELECT", json.dumps(task["label"], ensure_ascii=False)
    text = f"{task['description']}\n{task['add_description']}"
    return Question(str(number), text, reference, category, tags={"type": kind}, details=details)
