"""A built board that has lived through three releases, with notices on two of them."""

from tests.support.api import ScriptedApi, adds, error, number_of, sums
from tests.support.boards.hostile_board import HOSTILE
from tests.support.cli import BoardFolder

NOTICES = [
    {"release": "spring", "model": "birch", "withdrawn": True, "text": "Its cache was stale."},
    {"release": "autumn", "date": "2027-01-08", "text": HOSTILE},
    {
        "release": "autumn",
        "model": "aster",
        "benchmark": "sums",
        "withdrawn": True,
        "text": "A smaller model was served.",
    },
    {"benchmark": "sums", "questions": ["q3"], "remove_transcripts": True, "text": "Private data."},
]


def solving(count):
    """Right on the first `count` of every 20 questions."""
    return lambda call: adds(call) if number_of(call) % 20 < count else "Answer: -1"


def released_board(folder):
    api, board = ScriptedApi(), BoardFolder(folder / "board")
    questions = sums(80)
    board.write_rows("sums.jsonl", questions[:20])
    board.write_rows("exam.jsonl", questions[40:60])
    board.write_rows("more.jsonl", questions[60:])
    board.write("site/pages/about.md", "# About us\n")
    api.models = {"aster": solving(18), "birch": solving(10), "gone": solving(4)}
    models = {name: api.entry() for name in api.models}
    number = {"kind": "number", "dimension": "semantics"}
    benchmarks = {
        "sums": number | {"file": "sums.jsonl", "title": "Sums"},
        "more": number | {"file": "more.jsonl", "title": "More", "dimension": "code"},
    }

    def release(name):
        board.configure(models=models, benchmarks=benchmarks)
        board("run")
        board("release", name)

    try:
        release("spring")
        api.models["birch"] = solving(14)
        models["birch"] |= {"take": 2}
        release("summer")

        api.models["birch"] = solving(15)
        models["birch"] |= {"take": 3}
        api.models[HOSTILE] = lambda call: error(400) if number_of(call) == 9 else solving(12)(call)
        models[HOSTILE] = api.entry(count_failures_wrong=True)
        del models["gone"]
        board.write_rows("sums.jsonl", questions[:16] + questions[20:24])
        benchmarks["sums"] |= {"exclude": {"q1": HOSTILE}}
        benchmarks["exam"] = number | {
            "file": "exam.jsonl",
            "title": "Exam",
            "closed": True,
            "validation": "sums",
            "corrections": {"q41": {"answer": 7, "reason": "A closed reason."}},
        }
        release("autumn")
    finally:
        api.close()
    site = {"translations": {"zh": {"Private data.": "涉及个人信息。"}}}
    board.configure(models=models, benchmarks=benchmarks, notices=NOTICES, site=site)
    board("build")
    return board
