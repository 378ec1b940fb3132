"""pass@k, the majority vote, ratios of measures and a plugin's own measures."""

import json
from statistics import fmean

import pytest
from scipy import stats

from evalsite.grading.votes import votes_of
from tests.support.data.peer_logs import LOGS
from tests.support.faults.forgery import hashes_of, mend_hashes

CUT = "It is cut off"
# The category, the key, four replies, and the score of their vote.
HALVES = [
    ("few", "1/2", ["0.5", "1/2", "7", "8"], 1),
    ("many", "1/3", ["0.3333", "1/3", "0.6667", "2/3"], 1 / 2),
    ("many", "4", ["Who knows?", "Who knows?", CUT, "4"], 1),
    ("many", "4", ["5", "4", "6", "7"], 1 / 4),
    ("many", "4", ["4", "98765", "98765.0", "6"], 0),
    ("many", "4", ["Who knows?"] * 4, 0),
]
PLUGIN = '''
from evalsite import Benchmark, Grade, Mean, MeasureRatio, Question, Scoring


class Words(Benchmark):
    """Saying each of some words."""

    def questions(self):
        wanted = ["a b c", "d", "e f"]
        return [Question(str(at), f"Say {each}.", each) for at, each in enumerate(wanted)]

    def grade(self, question, answer, judge):
        wanted, said = set(question.reference.split()), answer.text.split()
        measures = {"said": len(wanted & set(said)), "wanted": len(wanted), "_raw": 1}
        count = len(said)
        measures |= {"confidence": -3 * count, "cost": count / 1000, "huge": 1e200 * count}
        return Grade(wanted <= set(said), extracted=answer.text, measures=measures)

    def forfeit_measures(self, question):
        return {"wanted": len(question.reference.split())}

    def scoring(self):
        ratio = MeasureRatio(name="words", title="Words", numerator="said", denominator="wanted")
        return Scoring(metrics=[ratio])
'''


def replay(board, name, replies):
    """An entry for a model that gives these replies: a list of repeats for each question."""
    rows = [
        {"id": str(id), "repeat": repeat, "reply": reply}
        | {"finish_reason": "length" if reply == CUT else "stop"}
        for id, repeats in enumerate(replies)
        for repeat, reply in enumerate(repeats)
    ]
    return {"runner": "replay", "file": board.write_rows(f"{name}.jsonl", rows).name}


def set_up_halves(board, **keys):
    rows = [
        {"id": str(id), "question": f"Which number is secret {id}?", "answer": key, "category": c}
        for id, (c, key, _, _) in enumerate(HALVES)
    ]
    board.write_rows("halves.jsonl", rows)
    board.configure(
        models={
            "mixed": replay(board, "mixed", [replies for _, _, replies, _ in HALVES]),
            "reversed": replay(board, "reversed", [replies[::-1] for _, _, replies, _ in HALVES]),
        },
        benchmarks={"halves": {"kind": "number", "file": "halves.jsonl", "repeats": 4, **keys}},
    )


def set_up_words(board, source=PLUGIN, replies=None, **keys):
    board.write("words.py", source)
    replies = replies or [["a b c", "a", "a"], ["d", "d x", "y"], [CUT, CUT, CUT]]
    board.configure(
        models={"terse": replay(board, "terse", replies)},
        benchmarks={"words": {"kind": "words.py", "repeats": 3, **keys}},
    )


def published(board):
    board("build")
    (file,) = board.built("data/grades/*.json")
    return file


@pytest.mark.parametrize(
    ("answers", "votes"),
    [
        (["0.5", "1/2", r"\dfrac{1}{2}", "50%", "5"], [1, 1, 1, 1, 2]),
        (["Paris", "Lyon", "paris.", " PARIS"], [1, 2, 1, 1]),
        (["1,000", "一千", "-1000"], [1, 1, 2]),
        (["0.667", "2/3", "0.67", "1/2211", "1/2210"], [1, 1, 2, 3, 4]),
        (["x+1", "$x + 1$", r"\sqrt{2}", "√2"], [1, 1, 2, 2]),
        (["(1,2)", "[1,2]", "(1, 2)"], [1, 2, 1]),
        ([None, "A", "I", None, "A"], [0, 1, 2, 0, 1]),
    ],
)
def test_equivalent_answers_cast_the_same_vote(answers, votes):
    assert votes_of([answer and (answer, 0) for answer in answers]) == votes


def test_answers_that_the_grader_tells_apart_cast_different_votes():
    assert votes_of([("Bb", 1), ("bb", 0), ("BB", 0)]) == [1, 2, 2]


def test_repeats_give_pass_at_k_and_a_vote_that_a_closed_set_can_publish(board):
    set_up_halves(board, closed=True, weights={"few": 1, "many": 1})
    board("run")

    def weighted(values):
        return 100 * fmean([values[0], fmean(values[1:])])

    passes = [2, 2, 1, 1, 1, 0]
    expected = {f"pass@{k}": weighted(stats.hypergeom.sf(0, 4, passes, k)) for k in (2, 4)}
    expected["maj@4"] = weighted([won for *_, won in HALVES])
    for result in board.scores():
        assert result["metrics"] == pytest.approx(expected)
        for name, value in expected.items():
            low, high = result["intervals"]["metrics"][name]
            assert 0 < low < value < high <= 100
    assert f"67.5 ({low:.1f} to {high:.1f})" in board("scores").stdout
    assert "pass@2" in board("scores", "-b", "halves").stdout

    gradebook = published(board).read_text()
    assert "98765" not in gradebook
    assert len(json.loads(gradebook)["results"]["mixed"]["votes"]) == 24
    assert "low:metric:maj@4" in board.built("data/benchmarks/halves.csv")[0].read_text()
    for page, text in (("methodology", "casts no vote"), ("zh/methodology", "不参与投票")):
        assert text in board.built(f"{page}/index.html")[0].read_text()
    board("verify", "site/public")


def test_a_kind_that_checks_the_whole_reply_has_no_vote(board):
    board.write_rows("cats.jsonl", [{"id": "0", "question": "Name a pet.", "answer": "cat"}])
    board.configure(
        models={"a": replay(board, "a", [["A cat.", "A bobcat."]])},
        benchmarks={"cats": {"kind": "contains", "file": "cats.jsonl", "repeats": 2}},
    )
    board("run")
    assert board.score()["metrics"] == {"pass@2": 100}


def test_verify_finds_a_vote_that_its_transcript_contradicts(board):
    set_up_halves(board)
    board("run")
    file = published(board)
    gradebook, hashes = json.loads(file.read_text()), hashes_of(board.path / "site/public")
    gradebook["results"]["mixed"]["votes"][16:20] = [1, 2, 3, 4]
    file.write_text(json.dumps(gradebook))
    mend_hashes(board.path / "site/public", hashes)
    assert "has another vote in the gradebook" in board("verify", "site/public", status=1).stdout


def test_models_with_different_repeats_share_a_pass_at_k_and_a_gap_leaves_no_vote(board):
    set_up_halves(board)
    board("run", "-m", "mixed", "--repeats", 3)
    board("run", "-m", "reversed", "--repeats", 5, status=1)
    metrics = {result["model"]: result["metrics"] for result in board.scores()}
    assert list(metrics["mixed"]) == ["pass@2", "pass@3", "maj@3"]
    unknown = {name: value is None for name, value in metrics["reversed"].items()}
    assert unknown == {"pass@2": False, "pass@3": False, "pass@5": True, "maj@5": True}


def test_a_plugin_gets_its_ratio_its_other_measures_and_a_vote_by_text(board):
    set_up_words(board)
    board("run")
    result = board.score()
    lengths = [3, 1, 1, 1, 2, 1]
    assert result["metrics"] == pytest.approx(
        {
            "words": 100 * 7 / 18,  # the truncated replies' six words count
            "confidence": -3 * fmean(lengths),
            "cost": fmean(lengths) / 1000,
            "huge": None,
            "pass@2": 100 * (2 / 3 + 1) / 3,
            "pass@3": 100 * 2 / 3,
            "maj@3": 100 * (2 / 3) / 3,  # `d` and `d x` are right, and yet two answers
        }
    )
    assert result["intervals"]["metrics"].keys() == result["metrics"].keys() - {"huge"}
    assert not result["calibration"]
    shown = board("scores")
    assert "0.0015 (" in shown.stdout
    assert not shown.stderr
    assert '"cost":0.003' in published(board).read_text()
    board("verify", "site/public")


def test_a_closed_plugin_publishes_only_the_measures_that_it_declares(board):
    set_up_words(board, closed=True)
    board("run")
    assert "cost" in board.score()["metrics"]
    marks = json.loads(published(board).read_text())["marks"]
    assert {name for mark in marks for name in mark["measures"]} == {"said", "wanted"}


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("extracted=answer.text", "extracted='def f():\\n  ' + answer.text", {"pass@2", "pass@3"}),
        ("extracted=answer.text", "extracted='d' if 'd' in said else None", {"pass@2", "pass@3"}),
        ("wanted <= set(said)", "measures['said'] / len(wanted)", set()),
    ],
    ids=["code", "some answers unread", "partial credit"],
)
def test_a_metric_of_repeats_is_left_out_where_it_has_no_meaning(board, old, new, shown):
    set_up_words(board, PLUGIN.replace(old, new))
    board("run")
    assert {name for name in board.score()["metrics"] if "@" in name} == shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def forfeit_measures", "def other", "Add forfeit_measures"),
        ("[ratio]", "[ratio, Mean(name='words', title='W', measure='said')]", "which is taken"),
        ('"wanted")', '"wanted", factor=0)', "`factor` that is not above 0"),
    ],
)
def test_a_faulty_metric_is_refused_before_any_request(board, old, new, message):
    set_up_words(board, PLUGIN.replace(old, new))
    assert message in board("run", status=2).stderr


def test_imported_epochs_give_these_metrics_unless_a_reducer_has_merged_them(board):
    board("import", LOGS / "inspect" / "epochs-mean.json.gz", LOGS / "inspect" / "epochs-max.eval")
    found = {r["metric"]: [name for name in r["metrics"] if "@" in name] for r in board.scores()}
    assert found == {"match/accuracy": ["pass@2", "maj@2"], "match/accuracy/max": []}
