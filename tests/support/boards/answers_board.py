"""Two releases whose answers end in every way, and lose their text for every reason."""

from contextlib import closing

from tests.support.api import ScriptedApi, completion, error, number_of, sums
from tests.support.cli import BoardFolder

PLUGIN = '''
from evalsite import Benchmark, Grade, HarnessError, Question, Scale, Scoring
from evalsite.core.description import Group

class Quiz(Benchmark):
    """Numbers. A reply says its own grade."""

    dimension = "semantics"
    content_note = "Mind the numbers."

    def questions(self):
        return [
            Question(
                id=f"q{n}",
                text=f"Quiz {n}." + " Secret." * (n == 7),
                reference=f"key {n}",
                category="abbcc"[n % 5],
                tags={"source": ("news", "old & new")[n % 2]} | ({"kind": "x"} if n < 5 else {}),
                withheld=n == 7,
            )
            for n in range(24)
        ]

    def scoring(self):
        inner = Group(name="ab", members=["a", "b"], weights={"a": 3})
        return Scoring(tree=Group(name="all", members=[inner, Group(name="rest", members=["c"])]))

    def grade(self, question, answer, judge):
        if answer.text == "break":
            raise HarnessError("It broke.")
        score, label = answer.text.split()[:2]
        return Grade(float(score), label=None if label == "-" else label)

class Essay(Benchmark):
    """Ratings. A reply says its own."""

    def questions(self):
        return [Question(id=f"e{n}", text=f"Essay {n}.", reference="") for n in range(4)]

    def scoring(self):
        return Scoring(scale=Scale(low=1, high=10, factor=1))

    def grade(self, question, answer, judge):
        return Grade(float(answer.text))
'''
WEIGHTS = {None: {"a": 3, "b": 1, "c": 4}, "ab": {"a": 3, "b": 1}, "rest": {"c": 1}}
RATINGS = {"aster": [10, 2, 9, 5], "birch": [10, 3, 2, 7], "cedar": [10, 1, 4, 6]}
NOTICES = [
    {"benchmark": "quiz", "questions": ["q3"], "remove_transcripts": True, "text": "Private data."},
    {"model": "cedar", "benchmark": "essay", "remove_transcripts": True, "text": "Its terms."},
    {"model": "dogwood", "benchmark": "quiz", "withdrawn": True, "text": "A stale cache."},
]


def player(name, skill):
    asked = set()

    def reply(call):
        n = number_of(call)
        is_again = call.prompt in asked
        asked.add(call.prompt)
        if "Essay" in call.prompt:
            return str(RATINGS.get(name, [5] * 4)[n])
        if "Quiz" not in call.prompt:
            return f"Answer: {n + 1000 * (n < skill)}"
        if n == 9 and name in ("cedar", "elm"):
            return error(400)
        if n == 10 and name == "elm":
            return "break"
        if n == 11 and name == "birch":
            return completion("0 -", "length")
        if n in (12, 13):  # labels with the names of a status and of a verdict
            return "0 truncated" if n == 12 else "0.5 right"
        is_right = n < skill and not (n == 5 and is_again)
        return ("1 good" if is_right else "0 -") + "\n\nMore." * 60

    return reply


def answers_board(folder):
    """`elm` is incomplete, `fir` outdated, `hidden` private since v1, and `aster` was `alder`."""
    board = BoardFolder(folder / "board")
    board.write("plugins/own.py", PLUGIN)
    questions = sums(18)
    for at, name in enumerate(("few", "exam", "later")):
        board.write_rows(f"{name}.jsonl", questions[at * 6 : at * 6 + 6])
    number = {"kind": "number", "dimension": "code"}
    benchmarks = {
        "quiz": {"kind": "plugins/own.py:Quiz", "repeats": 2},
        "essay": {"kind": "plugins/own.py:Essay"},
        "few": number | {"file": "few.jsonl", "transcripts": "examples"},
        "exam": number | {"file": "exam.jsonl", "closed": True},
        "later": number | {"file": "later.jsonl"},
    }
    skills = {"aster": 20, "birch": 16, "cedar": 4, "dogwood": 0, "elm": 24, "fir": 8, "hidden": 3}
    with closing(ScriptedApi()) as api:
        api.models = {name: player(name, skill) for name, skill in skills.items()}
        models = {name: api.entry(model=name) for name in skills}
        first = {"alder": models["aster"], "hidden": models["hidden"], "fir": models["fir"]}
        board.configure(models=first, benchmarks=benchmarks)
        board("run", "-m", "alder", "-m", "hidden")
        board("run", "-m", "fir", "-b", "few")
        board("release", "v1")

        models["aster"] |= {"formerly": ["alder"]}
        models["hidden"] |= {"private": True}
        models["cedar"] |= {"count_failures_wrong": True}
        benchmarks["quiz"] |= {"exclude": {"q1": "It is ambiguous."}}
        benchmarks["later"] |= {"closed": True}
        board.write_rows("few.jsonl", questions[:5])
        board.configure(models=models, benchmarks=benchmarks)
        board("run", "-m", "aster", "-m", "birch", "-m", "cedar")
        board("run", "-m", "dogwood", "-m", "elm", "-b", "quiz", status=1)
        board("release", "v2")
    board.configure(models=models, benchmarks=benchmarks, notices=NOTICES)
    board("build")
    return board
