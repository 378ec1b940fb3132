"""New editions of a question set, and amendments to its questions."""

import json
from collections import Counter

from tests.support.api import adds, number_of, sums
from tests.support.needs import shared
from tests.support.tables import read_questions


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_refresh_keeps_anchors_and_draws_only_what_was_never_asked(sums_board, api):
    board = sums_board(20, a=adds)
    board("run")
    # It repeats the questions in use, and without ids its rows are numbered from 1.
    pool = "question,answer,category\n" + "".join(
        f"{row['question'].upper()},{row['answer']},{row['category']}\n" for row in sums(32)
    )
    board.write("pool.csv", pool)
    done = board("refresh", "sums", "--pool", "pool.csv", "--retire", 0.3)
    assert "14 kept as anchors, 6 retired, 6 new" in done.stdout
    assert 'file = "sums-edition-2.jsonl"' in done.stdout
    second = rows(board.path / "sums-edition-2.jsonl")
    assert Counter(row["category"] for row in second) == {"easy": 10, "hard": 10}
    board("refresh", "sums", "--pool", "pool.csv", "--retire", 0.3, "-o", "again.jsonl")
    assert rows(board.path / "again.jsonl") == second
    assert (
        "already there"
        in board("refresh", "sums", "--pool", "pool.csv", "-o", "again.jsonl", status=2).stderr
    )

    board("release", "one")
    sums_board(20, a=adds, benchmark={"file": "sums-edition-2.jsonl"})("run")
    assert (len(api.calls), board.score()["score"]) == (26, 100)
    short = board("refresh", "sums", "--pool", "pool.csv", "--retire", 0.4, status=2)
    assert "lacks 1 in 'easy', 1 in 'hard'" in short.stderr.replace(
        "'hard', 1 in 'easy'", "'easy', 1 in 'hard'"
    )
    board("refresh", "sums", "--pool", "pool.csv", "--retire", 0.3)
    new = {row["answer"] for row in rows(board.path / "sums-edition-3.jsonl")}
    assert len(new - {row["answer"] for row in [*second, *sums(20)]}) == 6
    assert "--pool" in board("refresh", "sums", status=2).stderr


def test_anchors_of_every_kind_stay_the_same_questions_and_clusters_stay_whole(board):
    files = {
        "number": "question;answer;cluster\n"
        + "".join(f"Q{n};{n},125;c{n // 2}\n" for n in range(1, 8))
        + "Q;0,5;\n",
        "choice": "question,A,B,answer\n" + "".join(f"Q{n},B,A,{'AB'[n % 2]}\n" for n in range(8)),
        "code": "question,tests\n" + "".join(f"Q{n},assert f() == {n}\n" for n in range(8)),
    }
    board.configure(benchmarks={kind: {"kind": kind, "file": f"{kind}.csv"} for kind in files})
    for kind, text in files.items():
        before = read_questions(board.write(f"{kind}.csv", text), kind)
        board.write("pool.csv", text.replace("Q", "New").replace(";c", ";d"))
        board("refresh", kind, "--pool", "pool.csv")
        after = read_questions(board.path / f"{kind}-edition-2.jsonl", kind)
        kept = [question for question in after if question.text.startswith("Q")]
        assert 3 <= len(kept) <= 4 and all(question in before for question in kept)
        clusters = {question.cluster for question in kept} - {None}
        assert all(question in kept for question in before if question.cluster in clusters)


def test_hardest_keeps_what_the_models_fail_in_each_category(sums_board, api):
    def fails_from(first):
        return lambda call: adds(call) if number_of(call) < first else "Answer: 0"

    models = {"a": fails_from(12), "b": fails_from(16), "c": fails_from(18)}
    board = sums_board(20, **models)
    assert "evalsite run" in board("refresh", "sums", "--hardest", 4, status=2).stderr
    board("run")
    assert "less than the 20" in board("refresh", "sums", "--hardest", 20, status=2).stderr
    assert 'edition = "sums-edition-2.jsonl"' in board("refresh", "sums", "--hardest", 4).stdout
    sums_board(20, benchmark={"edition": "sums-edition-2.jsonl"}, **models)("run")
    assert {answer["id"] for answer in board.answers()} == {"q16", "q17", "q18", "q19"}
    assert board.score("-m", "c")["labels"] == ["an edition of 4 of 20 questions"]
    assert len(api.calls) == 60


def test_a_built_in_is_refreshed_hardened_and_amended(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    api.models["a"] = lambda call: "Answer: A"

    def run(**keys):
        entry = {"categories": ["science-en", "science-zh"], **keys}
        board.configure(models={"a": api.entry()}, benchmarks={"semantics-open": entry})
        board("run")
        return {answer["id"]: answer for answer in board.answers()}

    first = run(sample=24)
    assert "and remove sample" in board("refresh", "semantics-open").stdout
    second = run(edition="editions/semantics-open-edition-2.jsonl")
    assert (len(second), len(first.keys() & second.keys())) == (24, 12)
    board("refresh", "semantics-open", "--hardest", 6)
    third = run(edition="editions/semantics-open-edition-3.jsonl")
    assert [answer["score"] for answer in third.values()] == [0] * 6
    fixed = next(id for id, answer in third.items() if answer["options"])
    corrections = {fixed: {"answer": "a", "reason": "A is right."}}
    assert (
        run(edition="editions/semantics-open-edition-3.jsonl", corrections=corrections)[fixed][
            "score"
        ]
        == 1
    )


def test_an_amendment_holds_for_every_model_at_no_cost_and_gives_its_reason(sums_board, api):
    models = {"a": adds, "b": lambda call: "Answer: 7"}
    board = sums_board(**models)
    board("run")
    board("release", "one")
    amended = {
        "exclude": {"q1": "Two readings."},
        "corrections": {"q2": {"answer": 7, "reason": "The key was wrong."}},
    }
    sums_board(benchmark=amended, **models)
    assert "outdated" in board.score("-m", "a")["unranked_reason"]
    board("run")
    assert len(api.calls) == 20
    assert [round(row["score"] * 9 / 100) for row in board.scores()] == [8, 1]
    moves = json.loads(board("diff", "--format", "json").stdout)
    assert [move["causes"] for move in moves] == [["questions"]] * 2
    for wrong, message in (
        ({"exclude": {"q99": "Gone."}}, "no question 'q99'"),
        ({"exclude": {"q1": " "}}, "exclude.q1"),
        ({"corrections": {"q1": {"answer": "seven or so, or 8", "reason": "x"}}}, "one number"),
        ({"corrections": {"q1": {"answer": 1}}}, "reason"),
    ):
        assert message in sums_board(benchmark=wrong, **models)("run", status=2).stderr


def test_an_edition_may_come_from_a_spreadsheet(board):
    board.write("sums.csv", "question,answer\nOne?,1\nTwo?,2\nThree?,3\n")
    board.write("edition.csv", "\ufeffID;Note\r\n1.0;\r\n3.0;kept\r\n")
    entry = {"kind": "number", "file": "sums.csv", "edition": "edition.csv"}
    board.configure(benchmarks={"sums": entry})
    listed = board("prompts", "-b", "sums").stdout
    assert ("One?" in listed, "Two?" in listed, "Three?" in listed) == (True, False, True)


def test_a_new_question_never_takes_the_id_or_joins_the_cluster_of_an_old_one(board):
    header = "id,question,answer,cluster\n"
    old = "".join(f"q{n},Old {n},{n},c{n // 2}\n" for n in range(4))
    board.write("sums.csv", header + old)
    board.write("pool.csv", header + "q0,New 0,0,c0\nq9,New 9,9,c0\n")
    board.configure(benchmarks={"sums": {"kind": "number", "file": "sums.csv"}})
    assert "2 kept as anchors" in board("refresh", "sums", "--pool", "pool.csv").stdout
    *kept, first, second = rows(board.path / "sums-edition-2.jsonl")
    assert [(row["id"], row["cluster"]) for row in (first, second)] == [
        *(("q0-2", "c0-2"), ("q9", "c0-2"))
    ]
    assert [row["cluster"] for row in kept] in (["c0", "c0"], ["c1", "c1"])
