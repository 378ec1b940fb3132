"""Importing logs that hold only figures, in the shapes that earlier versions of lm-eval wrote."""

import json
import os
import random

import pytest

from tests.support.data.peer_logs import edit_json

GENERATED = {"bleu_max": 21.5, "bleu_acc": 0.375, "rouge1_max": 48.0, "rouge1_diff": 0.4}


def format_0_3(model, tasks, /, **config):
    config = {"model": "hf-causal", "model_args": f"pretrained={model}", "num_fewshot": 0} | config
    return {"results": tasks, "versions": dict.fromkeys(tasks, 0), "config": config}


def summing(model, score, /, **config):
    return format_0_3(model, {"sums": {"acc": score, "acc_stderr": 0.01}}, **config)


def format_0_4_2(model, tasks, group=None, lower=(), **config):
    """It has no date, no counts of samples and no table of directions."""

    def logged(figures):
        errors = {f"{name}_stderr,none": 0.01 for name in figures}
        return {f"{name},none": value for name, value in figures.items()} | errors

    def task_config(name):
        metrics = [
            {"metric": metric, "aggregation": "mean", "higher_is_better": metric not in lower}
            for metric in tasks[name]
        ]
        kind = "multiple_choice" if "acc" in tasks[name] else "generate_until"
        return {"metric_list": metrics, "output_type": kind, "doc_to_text": "question"}

    return {
        "results": {name: logged(each) for name, each in {**(group or {}), **tasks}.items()},
        "group_subtasks": {name: list(tasks) for name in group or ()},
        "configs": {name: task_config(name) for name in tasks},
        "versions": dict.fromkeys(tasks, 1),
        "config": {"model": "hf", "model_args": f"pretrained={model}"} | config,
    }


def truthful(model):
    tasks = {"truth_gen": GENERATED, "truth_mc1": {"acc": 0.25}, "truth_mc2": {"acc": 0.75}}
    return format_0_4_2(model, tasks, {"truth": GENERATED | {"acc": 0.5}})


def shuffled(value, order):
    if not isinstance(value, dict):
        return value
    return {key: shuffled(value[key], order) for key in order.sample(list(value), len(value))}


@pytest.fixture
def write(board):
    return lambda name, content: board.write(f"logs/{name}.json", json.dumps(content, indent=2))


def shown(board, *fields):
    return sorted(tuple(result[field] for field in fields) for result in board.scores())


def test_a_groups_metric_does_not_depend_on_the_order_of_keys(board, write):
    for seed in range(8):
        write(seed, shuffled(truthful(f"lab/m{seed}"), random.Random(seed)))
    lines = board("import", "logs").stdout.splitlines()
    of_group = [line for line in lines if "lm-eval/truth," in line]
    assert len(of_group) == 8 and all(line.endswith("Metric: acc,none.") for line in of_group)
    assert set(shown(board, "benchmark", "metric", "score")) == {
        ("lm-eval/truth", "acc,none", 50),
        ("lm-eval/truth_gen", "bleu_max,none", 21.5),
        ("lm-eval/truth_mc1", "acc,none", 25),
        ("lm-eval/truth_mc2", "acc,none", 75),
    }
    assert "lm-eval/truth: acc,none" in board("scores", "-b", "lm-eval/truth").stdout


@pytest.mark.parametrize(("metric", "score"), [("bleu_acc", 37.5), ("rouge1_diff", 0.4)])
def test_shares_are_in_percent_and_points_stay_points(board, write, metric, score):
    board("import", write("a", truthful("lab/a")), "-b", "truth_gen", "--metric", metric)
    assert board.score()["score"] == score


def test_a_metric_that_is_better_when_lower_is_no_percentage(board, write):
    for model, bits in (("a", 0.9), ("b", 0.7)):
        write(model, format_0_4_2(model, {"prose": {"bits": bits}}, lower=["bits"]))
    board("import", "logs")
    assert [(r["model"], r["score"]) for r in board.scores()] == [("b", 0.7), ("a", 0.9)]


@pytest.mark.parametrize(
    ("name", "date"), [("results", "2020-09-13"), ("results_2024-05-20T10-11-12.5", "2024-05-20")]
)
def test_results_without_a_date_take_that_of_their_name_or_file(board, write, name, date):
    os.utime(write(name, format_0_4_2("lab/a", {"sums": {"acc": 0.25}})), (0, 1_600_000_000))
    board("import", "logs")
    assert (board.score()["score"], board.score()["setup"]["last_reply"]) == (25, date)


def test_groups_are_found_in_a_version_that_lists_no_members(board, write):
    tasks = {"quiz_art": {"acc": 0.25}, "quiz_law": {"acc": 0.75}}
    content = format_0_4_2("lab/a", tasks, {"quiz": {"acc": 0.5}, "quiz_all": {"acc": 0.5}})
    content["groups"] = {name: {} for name in content.pop("group_subtasks")}
    for config in content["configs"].values():
        config["group"] = "quiz_all"
    board("import", write("results", content))
    assert shown(board, "benchmark", "score") == [("lm-eval/quiz", 50)]


def test_samples_in_one_list_are_answers_and_replace_their_figure(board, write):
    write("results", format_0_4_2("lab/a", {"sums": {"exact_match": 0.75}}))
    board("import", "logs")
    samples = [
        {"doc_id": n, "doc": {"question": f"{n} + 1?"}, "target": n + 1}
        | {"arguments": [[f"{n} + 1?", {}]], "resps": [[reply]], "filtered_resps": [reply]}
        | {"exact_match": float(reply == str(n + 1))}
        for n, reply in enumerate("1235")
    ]
    board.write("logs/pretrained__lab__a_sums.jsonl", json.dumps(samples, indent=2))
    assert "Skipped" not in board("import", "logs").stderr
    assert shown(board, "origin", "score", "rank_best") == [("imported", 75, 1)]


@pytest.mark.parametrize(
    "make",
    [summing, lambda model, score, **more: format_0_4_2(model, {"sums": {"acc": score}}, **more)],
    ids=["0.3", "0.4.2"],
)
def test_a_run_with_a_limit_is_not_shown_with_whole_ones(board, write, make):
    write("whole", make("lab/a", 0.25))
    write("trial", make("lab/a", 1.0, limit=2))
    board("import", "logs")
    assert len({result["protocol"] for result in board.scores()}) == 2


def test_format_0_3_gives_a_figure_for_each_task(board, write):
    tasks = {
        "sums": {"acc_norm": 0.5, "acc": 0.25, "acc_stderr": 0.01},
        "last_word": {"ppl": 9.5, "ppl_stderr": 0.1, "acc": 0.5},
        "prose": {"bits_per_byte": 0.8, "word_perplexity": 31.0},
    }
    write("zero", format_0_3("lab/a,revision=step8", tasks))
    write("five", summing("lab/a,revision=step8", 0.75, num_fewshot=5))
    board("import", "logs")
    assert set(shown(board, "model", "origin")) == {("lab/a@step8", "reported")}
    assert shown(board, "benchmark", "metric", "score") == [
        ("lm-eval/last_word", "acc", 50),
        ("lm-eval/prose", "word_perplexity", 31),
        ("lm-eval/sums", "acc", 25),
        ("lm-eval/sums", "acc", 75),
    ]
    board("import", "logs/zero.json", "-b", "sums", "--metric", "acc_norm")
    assert ("acc_norm", 50) in shown(board, "metric", "score")
    board("build")


def test_a_training_runs_checkpoint_is_named_by_its_folder_and_iteration(board, write):
    arguments = {"load": "/home/planted/ckpts/small/", "iteration": 3000}
    board("import", write("a", summing("", 0.25, model="neox", model_args=arguments)))
    assert board.score()["model"] == "small@3000"
    assert [file.name for file in board.files_containing("planted")] == ["a.json"]


def test_a_log_that_names_no_model_needs_one(board, write):
    file = write("a", {"table_results": {"sums+plain": {"em": 0.25, "em_stderr": 0.01}}})
    assert "names no model. Import it with -m NAME" in board("import", file, status=2).stderr
    board("import", file, "-m", "a")
    assert board("import", file).stdout.startswith("Unchanged: lm-eval/sums+plain, a: 25.0")


def test_undated_runs_of_one_name_are_refused_until_each_has_its_own(board, write):
    files = [write(n, summing("lab/a", n / 4)) for n in (1, 2, 3)]
    write("other", summing("lab/b", 0.5))
    said = board("import", "logs", status=1).stderr
    assert all(f"{file.name} is one of several runs" in said for file in files)
    assert shown(board, "model") == [("lab/b",)]
    for file in files:
        board("import", file, "-m", f"run-{file.stem}")
    assert "Imported" not in board("import", "logs").stdout
    assert shown(board, "score") == [(25,), (50,), (50,), (75,)]


def test_of_dated_runs_the_newest_stands_and_the_others_are_named(board, write):
    for hour, score in enumerate((0.75, 0.25)):
        write(hour, format_0_4_2("lab/a", {"sums": {"acc": score}}) | {"date": 1e9 + 3600 * hour})
    for paths in ("logs", "logs/0.json"):
        done = board("import", paths)
        assert "Left out lm-eval/sums, lab/a: 75.0" in done.stdout and "-m NAME" in done.stderr
        assert board.score()["score"] == 25


def test_a_figure_keeps_the_name_that_it_was_given_and_moves_to_a_new_one(board, write):
    file = write("a", summing("lab/a", 0.25))
    for flags, name in ((["-m", "nice"], "nice"), ([], "nice"), (["-m", "nicer"], "nicer")):
        board("import", file, *flags)
        assert shown(board, "model") == [(name,)]


def test_a_figure_that_notes_no_log_is_not_imported_twice(board, write):
    write("a", format_0_4_2("lab/a", {"sums": {"acc": 0.25}}))
    board("import", "logs")
    identity = "$.results[0].setup.identity"
    board.query(
        f"UPDATE reported SET content = json_remove(content, '{identity}.log', '{identity}.time')"
    )
    assert board("import", "logs").stdout.startswith("Unchanged")
    assert board.query("SELECT count(*) FROM reported") == [(1,)]


def test_another_harnesss_results_are_refused_by_its_name(board, write):
    edit_json(file := write("a", summing("", 0.25)), lambda log: log.update(config_general={}))
    assert "is a log of lighteval" in board("import", file, status=2).stderr
