"""Importing what lm-evaluation-harness wrote. tests/peer_logs/make_lm_eval.py made the logs."""

import json
import shutil

import pytest

from evalsite.exchange.logs.lm_eval import reader
from tests.support.cli import BoardFolder
from tests.support.data.peer_logs import (
    LOGS,
    assert_nothing_planted,
    copied,
    edit_json,
    edit_lines,
    only,
)
from tests.support.needs import SMALL_MODEL

MADE = LOGS / "lm-eval"
CHECKPOINT = "tiny@step-100"


def results_file(folder):
    return only(MADE / folder, "results_*.json")


def printed(folder, task, metric):
    return json.loads(results_file(folder).read_text())["results"][task][metric]


def read(folder, *metrics):
    return {run.task: run for run in reader.read(results_file(folder), metrics)}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    board = BoardFolder(tmp_path_factory.mktemp("lm-eval") / "board")
    board("import", *(MADE / name for name in ("steady", "shaky", "checkpoint", "small")))
    board.results = {(r["model"], r["benchmark"].split("/")[1]): r for r in board.scores()}
    return board


def test_the_sample_log_has_the_score_that_was_printed(board):
    board("import", MADE / "four-in-five")
    result = board.score()
    assert (result["model"], result["benchmark"], result["score"]) == (
        "four-in-five",
        "lm-eval/arith",
        80,
    )
    assert "20 of the task's 2,000 questions" in result["labels"]
    assert [a["id"] for a in board.answers() if not a["score"]] == ["4", "9", "14", "19"]


@pytest.mark.parametrize(
    ("folder", "model", "task", "metric"),
    [
        ("steady", "steady", "sums", "exact_match,strict"),
        ("steady", "steady", "voted", "exact_match,vote"),
        ("steady", "steady", "checked", "whole,none"),
        ("shaky", "shaky", "sums", "exact_match,strict"),
        ("small", SMALL_MODEL, "colours", "acc,none"),
        ("small", SMALL_MODEL, "last_word", "acc,none"),
        *(("checkpoint", CHECKPOINT, t, "acc,none") for t in ("colours", "legs", "sized", "even")),
    ],
)
def test_each_task_has_the_score_that_was_printed(imported, folder, model, task, metric):
    result = imported.results[model, task]
    assert result["score"] == pytest.approx(100 * printed(folder, task, metric))
    assert (result["complete"], result["unranked_reason"]) == (True, None)


def test_planted_keys_and_paths_are_dropped(imported):
    assert_nothing_planted(imported, MADE)


def test_other_means_are_metrics(imported):
    loose = printed("steady", "sums", "exact_match,loose")
    assert imported.results["steady", "sums"]["metrics"] == pytest.approx(
        {"exact_match,loose": 100 * loose}
    )
    assert imported.results["steady", "checked"]["metrics"] == pytest.approx(
        {"length,none": printed("steady", "checked", "length,none")}
    )
    assert set(imported.results[CHECKPOINT, "colours"]["metrics"]) == {
        "acc_norm,none",
        "acc_mutual_info,none",
    }


def test_a_metric_is_chosen_with_or_without_its_filter(board):
    folders = MADE / "steady", MADE / "small"
    board("import", *folders, "--metric", "exact_match,loose", "--metric", "acc_norm")
    scores = {result["benchmark"]: result["score"] / 100 for result in board.scores()}
    assert scores["lm-eval/sums"] == pytest.approx(printed("steady", "sums", "exact_match,loose"))
    assert scores["lm-eval/colours"] == pytest.approx(printed("small", "colours", "acc_norm,none"))


@pytest.mark.parametrize(("group", "first"), [("sized", "sized2"), ("even", "even2")])
def test_a_group_is_one_benchmark_with_its_tasks_as_categories(imported, group, first):
    result = imported.results[CHECKPOINT, group]
    for name, score in {**result["categories"], **result["groups"]}.items():
        assert score == pytest.approx(100 * printed("checkpoint", name, "acc,none"))
    assert (len(result["categories"]), list(result["groups"])) == (3, [f"{group}_inner"])
    assert (CHECKPOINT, first) not in imported.results


def test_equal_scores_leave_the_weighting_to_the_standard_error(board):
    def level(content):
        for name, figures in content["results"].items():
            if name.startswith(("even", "sized")):
                figures["acc,none"] = 0.5

    edit_json(file := only(copied(MADE / "checkpoint", board), "*.json"), level)
    trees = {run.task: run.scoring and run.scoring.tree for run in reader.read(file, ())}
    assert trees["even"].weights == {"even_inner": 2, "even3": 1}
    assert trees["sized"].weights == {"sized_inner": 5, "sized4": 4}


@pytest.mark.parametrize(
    ("folder", "task", "metric", "is_lower"),
    [
        ("steady", "worded", "chrf", False),
        ("steady", "checked", "parts", False),  # a list for each question
        ("steady", "checked", "length", True),
        ("checkpoint", "colours", "mcc", False),
        ("checkpoint", "prose", "word_perplexity", True),
        ("small", "last_word", "perplexity", True),
    ],
)
def test_what_is_no_mean_or_better_when_lower_is_a_figure(folder, task, metric, is_lower):
    run = read(folder, metric)[task]
    assert (run.answers, run.lower_is_better) == ((), is_lower)
    assert run.tool_score == printed(folder, task, f"{metric},none")


def test_a_run_without_samples_is_a_figure_and_one_without_scores_is_skipped(board):
    done = board("import", MADE / "no-samples", MADE / "predicted")
    assert "steady: 66.7; a figure without answers" in done.stdout
    assert "task voted: it holds no answer and no score" in done.stderr


def test_a_choice_shows_each_options_likelihood(imported):
    (answer,) = imported.answers("-m", SMALL_MODEL, "-b", "lm-eval/colours", "--id", "1")
    line = json.loads(only(MADE / "small", "samples_colours*").read_text().splitlines()[1])
    assert (answer["options"], answer["reference"]) == (["aquamarine", "white", "tan"], "B")
    assert answer["transcript"][0]["content"] == "The colour of snow is"
    assert f"B. white: {float(line['resps'][1][0][0]):.4f}\n" in answer["reply"]
    assert answer["reply"].endswith("Chosen by acc: B")


@pytest.mark.parametrize("folder", ["checkpoint", "small", "small-chat"])
@pytest.mark.parametrize("metric", ["acc", "acc_norm", "acc_mutual_info"])
def test_the_choice_shown_is_the_one_that_was_scored(folder, metric):
    answers = read(folder, metric)["colours"].answers
    assert len(answers) == 5
    for answer in answers:
        assert answer.grade.score == (answer.grade.extracted == answer.question.reference)


def test_a_target_that_looks_like_a_position_is_found_among_the_options():
    assert [a.question.reference for a in read("checkpoint")["legs"].answers] == ["B", "A"]


def test_chat_prompts_and_repeats_are_shown():
    runs = read("steady")
    assert runs["sums"].answers[0].prompt == [
        {"role": "user", "content": "Work this out: 1 + 1?"},
        {"role": "assistant", "content": "2"},
        {"role": "user", "content": "Work this out: What is 0 + 1000?"},
    ]
    assert runs["sums"].answers[0].question.text == "What is 0 + 1000?"
    assert runs["voted"].answers[0].turns[0].text.count("Answer: 1000") == 3
    assert runs["voted"].setup["repeats"] == 3


@pytest.mark.parametrize(
    ("task", "folders"),
    [
        ("sums", ["steady", "shaky"]),
        *((task, ["checkpoint", "small-chat"]) for task in ("colours", "legs", "pairs")),
    ],
)
def test_models_share_questions_and_setup_whatever_their_chat_template(task, folders):
    one, other = (read(folder)[task] for folder in folders)
    assert one.setup == other.setup
    assert [a.question for a in one.answers] == [a.question for a in other.answers] != []


@pytest.mark.parametrize(
    "change",
    [
        {"num_fewshot": 5},
        {"doc_to_text": "Q: {{question}}"},
        {"filter_list": []},
        {"generation_kwargs": {"until": ["."], "max_gen_toks": 8, "do_sample": False}},
    ],
)
def test_other_settings_of_a_task_are_another_setup(board, change):
    file = only(copied(MADE / "shaky", board), "*.json")
    edit_json(file, lambda content: content["configs"]["sums"].update(change))
    assert next(reader.read(file, ())).setup != read("shaky")["sums"].setup


def test_a_functions_address_is_no_part_of_the_setup(board):
    file = only(copied(MADE / "shaky", board), "*.json")
    assert " at 0x" in file.read_text()
    file.write_text(file.read_text().replace(" at 0x", " at 0x1"))
    assert next(reader.read(file, ())).setup == read("shaky")["sums"].setup


@pytest.mark.parametrize(
    "change",
    [lambda line: line["doc"].update(category="new"), lambda line: line.update(target="1")],
)
def test_a_changed_doc_or_target_is_another_question(board, change):
    folder = copied(MADE / "shaky", board)
    edit_lines(only(folder, "*.jsonl"), change)
    (run,) = reader.read(only(folder, "*.json"), ())
    assert run.answers[0].question != read("shaky")["sums"].answers[0].question


def test_the_question_has_only_the_fields_that_the_template_uses(board):
    file = only(copied(MADE / "shaky", board), "*.json")
    template = "Give the answer to {{ question | trim }} {% if id %}now{% endif %}"
    edit_json(file, lambda content: content["configs"]["sums"].update(doc_to_text=template))
    question = next(reader.read(file, ())).answers[0].question
    assert question.text == "question: What is 0 + 1000?\nid: q0"


def test_a_canary_withholds_the_question():
    runs = read("checkpoint")
    assert {a.question.withheld for a in runs["sized"].answers} == {True}
    assert {a.question.withheld for a in runs["colours"].answers} == {False}


def test_empty_replies_are_the_models_unless_all_are_empty(imported, board):
    assert imported.results["shaky", "sums"]["counts"]["empty"] == 2
    board("import", MADE / "mute")
    result = board.score()
    assert (result["score"], result["counts"]["model_error"]) == (None, 2)


def test_a_samples_file_that_is_cut_short_is_incomplete(board):
    file = only(copied(MADE / "shaky", board), "*.jsonl")
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:5])[:-50])
    board("import", file.parent)
    result = board.score()
    assert (result["complete"], result["counts"]["pending"]) == (False, 2)


def test_a_changed_score_is_refused(board):
    file = only(copied(MADE / "shaky", board), "*.jsonl")
    edit_lines(file, lambda line: line.update(exact_match=1.0))
    assert "but lm-eval wrote 0.666667" in board("import", file.parent, status=2).stderr


@pytest.mark.parametrize("renamed", ["results", "samples", "both"])
def test_renamed_files_are_matched_by_content(tmp_path, renamed):
    """The two models were asked the same, and have the same first score."""
    for model in ("steady", "shaky"):
        results, samples = results_file(model), only(MADE / model, "samples_sums*")
        shutil.copy(results, tmp_path / (results.name if renamed == "samples" else f"{model}.json"))
        shutil.copy(
            samples, tmp_path / (samples.name if renamed == "results" else f"{model}.jsonl")
        )
    runs = [r for file in tmp_path.glob("*.json") for r in reader.read(file, ()) if r.answers]
    assert {run.model: run.answers for run in runs} == {
        model: read(model)["sums"].answers for model in ("steady", "shaky")
    }


def test_another_runs_samples_are_not_taken(board):
    folder = copied(MADE / "shaky", board)
    samples = only(folder, "*.jsonl")
    samples.rename(folder / "samples_sums_2020-01-01T00-00-00.000000.jsonl")
    assert not next(reader.read(only(folder, "*.json"), ())).answers


def test_samples_that_fit_alike_are_refused(board):
    folder = copied(MADE / "shaky", board)
    other = shutil.copy(only(folder, "*.jsonl").rename(folder / "a.jsonl"), folder / "b.jsonl")
    edit_lines(other, lambda line: line.update(resps=[["Something else"]]))
    assert "could be those in a.jsonl or b.jsonl" in board("import", folder, status=2).stderr


def test_lines_that_name_no_filter_are_read_in_order(board):
    folder = copied(MADE / "steady", board)
    edit_lines(only(folder, "samples_sums*"), lambda line: line.pop("filter"))
    runs = {run.task: run for run in reader.read(only(folder, "*.json"), ())}
    assert runs["sums"].answers == read("steady")["sums"].answers


@pytest.mark.parametrize("folder", ["steady", "checkpoint"])
def test_a_run_is_the_same_whatever_the_order_of_its_metrics(board, folder):
    def reverse(content):
        content["results"] = {t: dict(reversed(f.items())) for t, f in content["results"].items()}

    edit_json(file := only(copied(MADE / folder, board), "*.json"), reverse)
    assert {run.task: run for run in reader.read(file, ())} == read(folder)
