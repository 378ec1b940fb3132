"""Importing what EvalScope wrote. tests/peer_logs/make_evalscope.py made the logs."""

import json
import random
import shutil
from functools import partial
from statistics import fmean

import pytest

from evalsite.exchange.importers.search import PathSearch
from evalsite.exchange.logs.evalscope.reviews import Review, read_reviews
from tests.support.api import tool
from tests.support.cli import BoardFolder
from tests.support.data.peer_logs import (
    LOGS,
    PLANTED_KEY,
    assert_nothing_planted,
    copied,
    edit_json,
    edit_lines,
    only,
)
from tests.support.history import ids

MADE = LOGS / "evalscope"


def printed(folder, model, benchmark, position=0):
    report = only(MADE / folder, f"**/reports/{model}/{benchmark}.json")
    return json.loads(report.read_text())["metrics"][position]["score"]


def read(folder, *metrics):
    logs = PathSearch([MADE / folder]).logs
    return {run.task: run for log in logs for run in log.reader.read(log.file, metrics)}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    board = BoardFolder(tmp_path_factory.mktemp("evalscope") / "board")
    board("import", *(MADE / name for name in ("steady", "repeats", "errors", "killed")))
    board.results = {(r["model"], r["benchmark"].split("/")[1]): r for r in board.scores()}
    return board


def test_the_sample_log_has_the_score_that_was_printed(board):
    board("import", MADE / "two-models")
    result = board.score("-m", "steady")
    assert (result["model"], result["benchmark"]) == ("steady", "evalscope/sums")
    assert (result["score"], result["complete"]) == (50, True)
    assert printed("two-models", "steady", "sums") == 0.5
    wrong = [answer["id"] for answer in board.answers("-m", "steady") if not answer["score"]]
    assert wrong == ["long/1", "short/0"]


@pytest.mark.parametrize(
    ("folder", "model", "benchmark", "position"),
    [
        ("steady", "steady", "sums", 0),
        ("steady", "steady", "sums_scaled", 1),
        ("repeats", "wavering", "sums_tried", 1),
        ("killed", "doomed", "sums_tried", 1),
    ],
)
def test_each_benchmark_has_its_primary_score(imported, folder, model, benchmark, position):
    result = imported.results[model, benchmark]
    figure = printed(folder, model, benchmark, position)
    assert (round(result["score"] / 100, 4), result["complete"]) == (figure, True)


def test_planted_keys_and_paths_are_dropped(board):
    board("import", MADE)
    assert_nothing_planted(board, MADE)
    assert "Imported" not in board("import", MADE).stdout


def test_subsets_are_categories_and_faults_are_named(imported):
    result = imported.results["steady", "sums"]
    assert result["categories"] == {"long": 75, "short": 50}
    assert (result["counts"]["truncated"], result["usage"]["prompt_tokens"]) == (1, 66)
    (answer,) = imported.answers("-m", "steady", "-b", "evalscope/sums", "--id", "long/1")
    assert [(turn["role"], turn["content"]) for turn in answer["transcript"]] == [
        ("system", "Give only the number."),
        ("user", "Work this out: What is 1 + 1000?"),
        ("assistant", "7"),
    ]


def test_a_score_that_weighs_subsets_alike_is_matched(board):
    def take_macro_score(report):
        metric = report["metrics"][0]
        metric["score"] = metric["categories"][0]["macro_score"]

    def score_all_alike(report):
        report["model_name"] = "perfect"
        (category,) = report["metrics"][0]["categories"]
        for each in (report["metrics"][0], *category["subsets"]):
            each["score"] = 1

    folder = copied(MADE / "steady", board)
    edit_json(file := only(folder, "**/sums.json"), take_macro_score)
    board("import", file)
    assert board.score()["score"] == 62.5

    # A later model's figures fit any weights, and must not take the known ones away.
    edit_json(file, score_all_alike)
    for part in ("reviews", "predictions"):
        (own := only(folder, f"*/{part}/steady")).rename(own.with_name("perfect"))
    for reviews in folder.glob("*/reviews/perfect/sums_*"):
        edit_lines(reviews, lambda line: line["sample_score"]["score"].update(value={"acc": 1}))
    board("import", file)
    assert [result["score"] for result in board.scores()] == [100, 62.5]


def test_runs_with_a_limit_do_not_displace_the_whole_task(board):
    board("import", MADE / "two-models", MADE / "steady", "-b", "sums")
    found = {r["model"]: (r["counts"]["questions"], r["rank_best"]) for r in board.scores()}
    assert found == {"steady": (6, 1), "tiny": (4, None)}


def test_repeats_give_pass_at_k(imported):
    result = imported.results["wavering", "sums_tried"]
    assert (result["repeats"], result["counts"]["questions"]) == (3, 2)
    assert result["metrics"]["pass@3"] == 100 * printed("repeats", "wavering", "sums_tried", 3)


def test_other_metrics_are_measures_or_figures(imported):
    wer = printed("steady", "steady", "sums_scaled")
    assert imported.results["steady", "sums_scaled"]["metrics"] == {"wer": 100 * wer}
    run = read("steady", "wer")["sums_scaled"]
    assert (run.tool_score, run.lower_is_better, run.answers) == (wer, True, ())
    run = read("repeats", "accuracy:pass_at_k[k=2]")["sums_tried"]
    assert (run.tool_score, run.answers) == (printed("repeats", "wavering", "sums_tried", 2), ())
    assert read("repeats", "accuracy")["sums_tried"].metric == "accuracy"


def test_a_folder_may_hold_several_models(board):
    board("import", MADE / "two-models")
    results = board.scores()
    assert {r["model"]: r["score"] / 100 for r in results} == {
        model: printed("two-models", model, "sums") for model in ("steady", "tiny")
    }
    assert {(r["protocol"], r["counts"]["questions"]) for r in results} == {
        (results[0]["protocol"], 4)
    }


def test_ignored_errors_make_a_result_incomplete(imported):
    result = imported.results["broken", "sums"]
    assert (result["complete"], result["counts"]["pending"]) == (False, 1)
    assert result["score"] == 100 * printed("errors", "broken", "sums")
    assert result["protocol"] == imported.results["steady", "sums"]["protocol"]


def test_a_repeat_that_errored_is_a_failure(board):
    folder = copied(MADE / "repeats", board)
    reviews = only(folder, "reviews/*/*")
    reviews.write_text("".join(reviews.read_text().splitlines(keepends=True)[1:]))
    edit_json(
        only(folder, "reports/*/*"),
        lambda report: report["execution_summary"]["subsets"]["short"].update(errored=1),
    )
    board("import", folder)
    result = board.score()
    assert (result["complete"], result["counts"]["model_error"]) == (False, 1)


def test_a_judge_that_failed_gives_no_grade(board):
    board("import", MADE / "judged")
    graded, failed = board.answers()
    assert (graded["score"], failed["status"], failed["score"]) == (1, "judge_error", None)
    assert "I compared them." in graded["reasons"]
    assert not board.score()["complete"]
    assert read("judged")["sums_tried"].setup["judges"] == ["judge"]
    assert "judges" not in read("repeats")["sums_tried"].setup


def test_a_figure_that_hides_failures_is_not_given(board):
    def lower_is_better(report):
        report["metrics"][0]["semantics"]["direction"] = "lower_is_better"

    edit_json(file := only(copied(MADE / "errors", board), "reports/*/*"), lower_is_better)
    assert "no answer and no score" in board("import", file, status=2).stderr


def test_a_killed_run_keeps_what_was_reviewed(imported):
    result = imported.results["doomed", "sums"]
    assert (result["complete"], result["counts"]["graded"]) == (False, 2)
    logs = PathSearch([MADE / "killed"]).logs
    runs = [run for log in logs for run in log.reader.read(log.file, ())]
    assert sorted(run.task for run in runs) == ["sums", "sums_tried"]


@pytest.mark.parametrize("folder", ["errors", "killed", "died"])
def test_a_failed_run_is_of_the_same_task_as_a_good_one(folder):
    failed, good = read(folder)["sums"], read("steady")["sums"]
    assert (failed.metric, failed.setup) == (good.metric, good.setup)
    assert failed.task_version == good.task_version == "v1.0"


@pytest.mark.parametrize(
    ("folder", "benchmark"),
    [("steady", "sums_scaled"), ("repeats", "sums_tried"), ("judged", "sums_tried")],
)
def test_without_its_report_a_run_has_the_same_metric_but_is_incomplete(board, folder, benchmark):
    only(copy := copied(MADE / folder, board), f"**/{benchmark}.json").unlink()
    failed, good = read(copy)[benchmark], read(folder)[benchmark]
    assert (failed.metric, failed.setup) == (good.metric, good.setup)
    assert [a.question for a in failed.answers] == [a.question for a in good.answers]
    assert failed.planned > good.planned


def test_a_run_that_raised_has_nothing_to_import(board):
    assert "no answer and no score" in board("import", MADE / "died", status=2).stderr


def test_the_order_of_lines_does_not_matter(board):
    folder = copied(MADE / "repeats", board)
    for seed, file in enumerate(sorted(folder.glob("*/*/*.jsonl"))):
        lines = file.read_text().splitlines(keepends=True)
        random.Random(seed).shuffle(lines)
        file.write_text("".join(lines))
    assert read(folder)["sums_tried"].answers == read("repeats")["sums_tried"].answers


def test_reviews_are_enough_and_a_report_alone_is_a_figure(board):
    folder = copied(MADE / "repeats", board)
    shutil.rmtree(folder / "predictions")
    assert read(folder)["sums_tried"].answers == read("repeats")["sums_tried"].answers
    report = shutil.copy(only(folder, "reports/*/*"), board.path / "report.json")
    assert "wavering: 50.0; a figure without answers" in board("import", report).stdout


def test_the_earlier_schema_is_read(board):
    def earlier_report(report):
        metrics = [
            {"name": "mean_acc", "score": m["score"], "categories": m["categories"]}
            for m in report["metrics"]
        ]
        for key in ("schema_version", "primary_metric_identity", "execution_summary"):
            del report[key]
        report["metrics"] = metrics

    def earlier_review(line):
        line.update(input=line.pop("messages")[1]["content"], target=line["target"][0])
        sample = line["sample_score"]
        del sample["generation_index"], sample["score"]["status"]
        sample["score"]["value"] = {"acc": sample["score"]["value"]["accuracy"]}

    folder = copied(MADE / "steady", board)
    edit_json(report := only(folder, "**/sums.json"), earlier_report)
    for subset in ("long", "short"):
        edit_lines(only(folder, f"*/reviews/*/sums_{subset}.jsonl"), earlier_review)
    board("import", report)
    assert round(board.score()["score"] / 100, 4) == printed("steady", "steady", "sums")
    assert board.answers("--id", "long/1")[0]["reply"] == "7"


@pytest.mark.parametrize(
    "addition",
    [
        "a: [",
        "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    ],
    ids=["cut off", "aliases"],
)
def test_damaged_settings_are_refused(board, addition):
    config = only(copied(MADE / "errors", board), "configs/*")
    config.write_text(config.read_text() + addition)
    assert "task_config.yaml is cut off" in board("import", config.parents[1], status=2).stderr


def write_earlier_run(root, folder, values, *, model="chat", benchmark="follow", **score):
    """A run as 1.0 wrote it. `values` has each review's metrics, by its index."""
    reviews = [
        {"index": n, "input": f"Question {n}", "target": ""}
        | {"sample_score": {"group_id": n, "score": {"value": value, "prediction": f"Reply {n}"}}}
        for n, value in values.items()
    ]
    reviews[-1]["sample_score"]["score"] |= score
    names = next(iter(values.values()))
    means = {f"mean_{name}": fmean(value[name] for value in values.values()) for name in names}
    write_run(root, folder, model, benchmark, reviews, means)


def write_run(root, folder, model, benchmark, reviews, means):
    def metric(name, mean):
        subset = {"name": "main", "score": round(mean, 4), "num": len(reviews)}
        categories = [{"name": ["default"], "subsets": [subset]}]
        return subset | {"name": name, "macro_score": mean, "categories": categories}

    report = {"dataset_name": benchmark, "model_name": model}
    report["metrics"] = [metric(*each) for each in means.items()]
    root.write(f"out/reports/{folder}/{benchmark}.json", json.dumps(report))
    root.write_rows(f"out/reviews/{folder}/{benchmark}_main.jsonl", reviews)


def right_answers(count):
    return {n: {"acc": float(n < count)} for n in range(4)}


@pytest.mark.parametrize("has_reviews", [True, False])
def test_renamed_folders_of_one_model_name_are_all_kept(board, has_reviews):
    for folder, right in (("chat", 1), ("chat-exp", 2), ("chat-special", 2)):
        write_earlier_run(board, folder, right_answers(right))
    if not has_reviews:
        shutil.rmtree(board.path / "out" / "reviews")
    assert board("import", "out").stderr == ""
    assert {r["model"]: (r["score"], r["origin"] == "imported") for r in board.scores()} == {
        "chat": (25, has_reviews),
        "chat-exp": (50, has_reviews),
        "chat-special": (50, has_reviews),
    }


def test_a_renamed_folder_keeps_its_settings_and_leaves_no_run_behind(board):
    folder = copied(MADE / "repeats", board)
    for own in list(folder.glob("*/wavering")):
        own.rename(own.with_name("second-try"))
    (run,) = read(folder).values()
    assert (run.model, run.setup) == ("second-try", read("repeats")["sums_tried"].setup)
    assert run.answers == read("repeats")["sums_tried"].answers


def test_a_renamed_folder_does_not_publish_a_private_model(board):
    board.configure(models={"chat": {"evaluate": False, "private": True}})
    write_earlier_run(board, "second-try", right_answers(1))
    assert "`-m chat`" in board("import", "out", status=2).stderr


def test_whole_runs_of_one_name_are_all_stored_and_the_remedy_is_given(board):
    for right in (1, 2, 3):
        write_earlier_run(board, "chat", right_answers(right))
        (board.path / "out").rename(board.path / f"run-{right}")
    assert "its own -m NAME" in board("import", ".").stderr
    assert sorted(result["score"] for result in board.scores("--all")) == [25, 50, 75]


def test_further_metrics_are_on_the_scale_of_the_score(board):
    values = {
        n: {"prompt_level_strict": n % 2, "inst_level_strict": 0.75, "words": 9} for n in (0, 1)
    }
    write_earlier_run(board, "chat", values)
    assert "Metric: prompt_level_strict." in board("import", "out").stdout
    expected = {"inst_level_strict": 75, "words": 9}
    assert (board.score()["metrics"], board.score()["metric"]) == (expected, "prompt_level_strict")
    assert "metric prompt_level_strict" in board("scores").stdout

    # Importing the log again mends a run that was stored on the wrong scale.
    factor = "$.scoring.metrics[0].factor"
    board.query(f"UPDATE run SET description = json_set(description, '{factor}', 1)")
    assert board.score()["metrics"]["inst_level_strict"] == 0.75
    board("import", "out")
    assert board.score("--all")["metrics"] == expected


@pytest.mark.parametrize("said", ["LLM judge: [ERROR] Error occurred during a@b", "LLM judge: "])
def test_a_judges_error_that_was_scored_is_a_failure(board, said):
    write_earlier_run(board, "chat", right_answers(3), explanation=said)
    assert "the tool gave 75.0" in board("import", "out").stdout
    result = board.score()
    assert (result["rank_best"], result["counts"]["judge_error"]) == (None, 1)


def test_importing_again_takes_back_the_grade_of_a_judges_error(board):
    write_earlier_run(board, "chat", right_answers(3), explanation="LLM judge: [ERROR] Timeout")
    board.prepare = partial(setattr, Review, "scored_failure", None)  # as an earlier release did
    board("import", "out", "-m", "nice")
    assert board.score()["rank_best"] == 1
    board.prepare = None
    assert board("import", "out").stdout.startswith("Replaced evalscope/follow, nice")
    result = board.score("--all")
    assert (result["rank_best"], result["counts"]["judge_error"]) == (None, 1)
    assert board("import", "out").stdout.startswith("Unchanged")
    board("undo", ids(board)[-1])
    assert board.score("--all")["rank_best"] == 1


def test_samples_that_an_earlier_version_dropped_make_a_result_incomplete(board):
    write_earlier_run(board, "whole", right_answers(2), model="whole")
    write_earlier_run(board, "chat", {n: {"acc": 1} for n in (0, 1, 3)})
    board("import", "out")
    whole, gapped = board.scores()
    assert gapped["unranked_reason"] == "incomplete: 3 of 4 answers graded"
    assert (whole["rank_best"], whole["protocol"]) == (1, gapped["protocol"])


def version_0_review(n, result, metric="AverageAccuracy"):
    review = {"gold": str(n + 1), "pred": "2", "result": result}
    choice = {"message": {"content": f"It is {n}"}, "finish_reason": "stop", "review": review}
    return {
        "choices": [choice],
        "model_spec": {"api_key": PLANTED_KEY},
        "answer_id": f"answer-{n}",
        "raw_input": {"question": f"{n} + 1?"},
        "reviewer_spec": {"metric": [metric]},
    }


@pytest.mark.parametrize("metric", ["AverageAccuracy", "Pass@1"])
def test_rows_without_an_index_are_ranked_in_whatever_order_they_came(board, metric):
    for model, order in (("a", [0, 1, 2, 3]), ("b", [3, 0, 2, 1])):
        right = 1 if model == "b" else 3
        reviews = [version_0_review(n, n < right, metric) for n in order]
        write_run(board, model, model, "sums", reviews, {metric: right / 4})
        board.write_rows(f"out/predictions/{model}/sums_main.jsonl", reviews)
    assert board("import", "out").stderr == ""
    assert [(r["score"], r["unranked_reason"]) for r in board.scores()] == [(75, None), (25, None)]
    (right,) = (answer for answer in board.answers("-m", "b") if answer["score"])
    assert (right["question"], right["reply"]) == ("question: 0 + 1?", "It is 0")
    assert [file.name for file in board.files_containing(PLANTED_KEY)] == ["sums_main.jsonl"] * 4


def test_ifeval_has_its_usual_metric_where_the_report_lists_another_first(board):
    means = {
        "inst_level_loose_acc": 0.75,
        "prompt_level_loose_acc": 1,
        "prompt_level_strict_acc": 0.5,
    }
    results = [dict(zip(means, ([True, n > 0], True, n > 0), strict=True)) for n in (0, 1)]
    write_run(
        board, "a", "a", "ifeval", [version_0_review(*each) for each in enumerate(results)], means
    )
    board("import", "out")
    assert (board.score()["score"], board.score()["metrics"]) == (
        50,
        {"prompt_level_loose_acc": 100},
    )


def test_reviews_in_an_unknown_form_are_refused_with_what_they_lack(board):
    edit_lines(
        only(folder := copied(MADE / "repeats", board), "reviews/*/*"), lambda row: row.pop("index")
    )
    said = board("import", folder, status=2).stderr
    assert "its rows lack `index`" in said and "again" not in said


def test_calls_and_tools_are_read_as_such():
    folder = LOGS / "evalscope/calls"
    files = (only(folder, f"{kind}/*/*") for kind in ("reviews", "predictions"))
    calling, answering = read_reviews("dialogues", *files)
    (reply,) = calling.turns
    assert reply.text == ""
    assert reply.tool_calls == [{"id": "call_0", "name": "add", "arguments": '{"a": 4, "b": 5}'}]
    assert calling.tools == answering.tools == [tool("add", a="integer", b="integer")]
    _, call, result = answering.prompt
    assert result == {"role": "tool", "content": "3", "tool_call_id": call["tool_calls"][0]["id"]}
    # What identifies the log and its questions is as it was while calls were imported as text.
    assert calling.flattened[1][0].text == "add({'a': 4, 'b': 5})"
    assert answering.question.text == "3"
