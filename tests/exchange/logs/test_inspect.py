"""Logs that Inspect itself wrote: see peer_logs/make_inspect.py."""

import gzip
import json
import sys
from pathlib import Path

import pytest

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import files
from evalsite.exchange.logs.inspect import reader
from evalsite.exchange.logs.inspect.reader import model_name, task_name
from tests.support.needs import REPOSITORY

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

MADE = REPOSITORY / "tests/peer_logs/inspect"
PLANTED = ("sk-" + "planted0" * 4, "/home/planted", "planted.example")


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def whole(name):
    """A log as one object, which is its .json form."""
    (file,) = MADE.glob(f"{name}.*")
    if file.suffix == ".gz":
        return json.loads(gzip.decompress(file.read_bytes()))
    parts = {name: json.loads(content) for name, content in members(file).items()}
    samples = [each for name, each in parts.items() if name.startswith("samples/")]
    header = parts.get("header.json") or parts["_journal/start.json"]
    return header | {"samples": samples, "reductions": parts.get("reductions.json")}


def printed(name, score="match", metric="accuracy", reducer=None):
    scores = whole(name)["results"]["scores"]
    (value,) = (
        each["metrics"][metric]["value"]
        for each in scores
        if (each["name"], each.get("reducer")) == (score, reducer)
    )
    return value


@pytest.fixture
def log(tmp_path):
    """A log's file, by its name, or from its changed content."""

    def file_of(source):
        file = tmp_path / f"log-{len(list(tmp_path.glob('log-*')))}.json"
        if isinstance(source, dict):
            file.write_text(json.dumps(source))
            return file
        (made,) = MADE.glob(f"{source}.*")
        if made.suffix == ".eval":
            return made
        file.write_bytes(gzip.decompress(made.read_bytes()))
        return file

    return file_of


@pytest.fixture
def read(log):
    def run_of(source, *metrics):
        (run,) = reader.read(source if isinstance(source, Path) else log(source), metrics)
        return run

    return run_of


@pytest.fixture
def imported(board, log):
    def import_(*names, options=()):
        board.configure()
        board("import", *map(log, names), *options)
        return {(each["benchmark"], each["model"]): each for each in board.scores()}

    return import_


def scores_of(run):
    return [answer.grade and answer.grade.score for answer in run.answers]


def failures_of(run):
    return {a.question.id: a.failure[0] for a in run.answers if a.failure and not a.grade}


@pytest.mark.parametrize(
    ("form", "model", "missed"), [(".eval", "good", {"s4"}), (".json", "weak", {"s3", "s4"})]
)
def test_a_log_in_either_form_scores_what_inspect_printed(board, log, form, model, missed):
    file = log(f"sums-{model}")
    assert file.suffix == form
    board.configure()
    board("import", file)

    result = board.score()
    assert (result["benchmark"], result["model"]) == ("inspect/sums", model)
    assert (result["score"], result["complete"]) == (100 * printed(f"sums-{model}"), True)
    wrong = {answer["id"] for answer in board.answers() if answer["score"] == 0}
    assert wrong == missed


def test_several_tasks_score_what_inspect_printed_and_are_ranked(imported):
    expected = {
        ("sums", "good"): ("sums-good",),
        ("sums", "weak"): ("sums-weak",),
        ("sums", "flaky"): ("sums-retried",),
        ("epochs", "weak"): ("epochs-mean",),
        ("best", "weak"): ("epochs-max", "match", "accuracy", "max"),
        ("scorers", "good"): ("scorers", "right"),
        ("grouped", "weak"): ("grouped", "match", "all"),
        ("choices", "good"): ("choices-good", "choice"),
        ("choices", "weak"): ("choices-weak", "choice"),
        ("choices_by_solver", "good"): ("choices-by-solver", "choice"),
        ("judged", "good"): ("judged-good", "model_graded_qa"),
        ("agent", "good"): ("agent",),
    }
    results = imported(*(name for name, *_ in expected.values()))

    assert len(results) == len(expected)
    for (task, model), figure in expected.items():
        result = results[f"inspect/{task}", model]
        assert result["score"] == pytest.approx(100 * printed(*figure)), task
        assert (result["complete"], result["unranked_reason"]) == (True, None), task


@pytest.mark.parametrize(
    ("good", "failed", "status"),
    [
        ("sums-good", "sums-error", "error"),
        ("sums-good", "sums-interrupt", "cancelled"),
        ("sums-good", "sums-kill", None),
        ("sums-good", "sums-tolerated", "success"),
        ("epochs-max", "epochs-max-error", "error"),
        ("scorers", "scorers-error", "error"),
        ("grouped", "grouped-error", "error"),
        ("judged-good", "judged-silent", "success"),
    ],
)
def test_a_failed_run_joins_the_table_as_incomplete(imported, read, good, failed, status):
    assert whole(failed).get("status") == status
    results = sorted(imported(failed, good).values(), key=lambda each: each["complete"])

    assert [each["complete"] for each in results] == [False, True]
    assert results[0]["protocol"] == results[1]["protocol"]
    assert (read(failed).metric, read(failed).setup) == (read(good).metric, read(good).setup)


@pytest.mark.parametrize("name", ["sums-good", "epochs-max", "scorers", "grouped", "no-mean"])
def test_a_run_without_results_would_have_had_the_same_score(read, name):
    cut, done = read(whole(name) | {"results": None, "status": "error"}), read(name)

    assert (cut.metric, cut.setup, cut.scoring) == (done.metric, done.setup, done.scoring)
    assert (cut.answers, cut.tool_score) == (done.answers, None)


def test_what_broke_is_never_a_score(read):
    assert whole("sums-tolerated")["samples"][2]["scores"]["match"]["value"] in ("I", "N")
    assert failures_of(read("sums-tolerated")) == {"s3": "model_error"}
    assert failures_of(read("judged-silent")) == {"s3": "judge_error"}
    assert failures_of(read("sums-invalidated")) == {"s1": "harness_error"}
    assert failures_of(read("scorers", "gaps")) == {"s3": "harness_error"}
    assert scores_of(read("scorers", "lists")) == [None] * 4
    assert scores_of(read("sums-no-score")) == [None] * 4
    interrupted = read("sums-interrupt")
    assert (scores_of(interrupted)[:3], failures_of(interrupted)) == ([1, 1, None], {})


def test_the_zero_that_older_versions_give_for_a_silent_judge_is_no_score(read):
    older = whole("judged-silent")
    older["samples"][2]["scores"]["model_graded_qa"] |= {"value": "I", "reason": None}

    assert failures_of(read(older)) == {"s3": "judge_error"}


@pytest.mark.parametrize(
    ("asked", "name", "figure"),
    [
        ("letters", "letters/accuracy", ("letters",)),
        ("words/accuracy", "words/accuracy", ("words",)),
        ("plain", "plain/mean", ("plain", "mean")),
        ("accuracy", "parts/right/accuracy", ("right",)),
        ("steps", "parts/steps/mean", ("steps", "mean")),
        ("picked", "picked/steps/mean", ("picked", "aggregate")),
    ],
)
def test_each_kind_of_value_counts_as_in_inspect(read, asked, name, figure):
    run = read("scorers", "unknown", asked)

    assert (run.metric, run.tool_score) == (name, printed("scorers", *figure))
    assert sum(scores_of(run)) / 4 == run.tool_score


def test_other_scorers_become_metrics(imported):
    (result,) = imported("scorers", options=["--metric", "letters"]).values()

    assert result["score"] == 100 * printed("scorers", "letters")
    assert result["metrics"]["parts/right/accuracy"] == 100 * printed("scorers", "right")
    assert result["metrics"]["parts/steps/mean"] == printed("scorers", "steps", "mean")
    assert result["metrics"]["gaps/mean"] == pytest.approx(100 * printed("scorers", "gaps", "mean"))


def test_a_metric_that_is_no_mean_is_the_score_only_if_asked_for_or_alone(read):
    headed = whole("scorers")
    headed["results"]["headline"] = {"scorer": "plain", "score": "plain", "metric": "worst"}
    assert read(headed).metric == "plain/mean"

    asked, alone = read("scorers", "worst"), read("no-mean")
    assert (asked.tool_score, asked.answers) == (printed("scorers", "plain", "worst"), [])
    assert (alone.tool_score, alone.answers) == (printed("no-mean", "low", "worst"), [])


def test_a_figure_without_samples_is_given_only_if_it_is_of_all(read):
    run = read("sums-no-samples")
    assert (run.tool_score, run.answers, run.planned) == (printed("sums-no-samples"), [], 4)
    assert read(whole("judged-silent") | {"samples": None}).tool_score is None
    assert read(whole("sums-tolerated") | {"samples": None}).tool_score is None


def test_epochs_are_repeats_and_other_reducers_are_named(read):
    mean, best = read("epochs-mean"), read("epochs-max")
    assert mean.repeats == best.repeats == 2
    assert sorted(scores_of(mean)[2:4]) == [0, 1]
    assert "epochs" not in mean.setup

    assert scores_of(best)[2:4] == [1, 1]
    assert {answer.grade.rule for answer in best.answers[2:4]} == {
        f"max of all epochs; in this one match gave {value}" for value in "CI"
    }
    assert (best.setup["epochs"], best.setup["epochs_reducer"]) == (2, "max")
    assert read("epochs-max", "pass_at_2").metric == "match/accuracy/pass_at_2"
    plain = read("epochs-max", "match/accuracy")
    assert sum(scores_of(plain)) / 8 == printed("epochs-max", reducer="mean")


def test_groups_are_categories_and_clusters_are_kept(imported, read):
    (result,) = imported("grouped").values()

    sizes = {size: 100 * printed("grouped", metric=size) for size in ("small", "large")}
    assert result["categories"] == sizes
    assert [answer.question.cluster for answer in read("grouped").answers] == ["0", "0", "1", "1"]


def test_shuffling_changes_the_prompt_and_not_the_question(read):
    one, other = (
        sorted(read(name).answers, key=lambda answer: answer.question.text)
        for name in ("choices-good", "choices-weak")
    )

    assert [each.question for each in one] == [each.question for each in other]
    assert [each.prompt for each in one] != [each.prompt for each in other]
    first = one[0]
    assert first.question.text == "Give 11 plus 1.\n- 12\n- 13\n- 14"
    assert first.question.reference == first.grade.extracted == "12"


def test_the_transcript_is_what_was_exchanged_and_not_what_the_solver_made_of_it(read):
    assert whole("choices-by-solver")["samples"][3]["messages"][-1]["content"] == "ANSWER: B"
    answer = read("choices-by-solver").answers[3]

    assert "A) 19" in answer.prompt[0]["content"]
    assert answer.turns[0].text == "Counting gives it.\nANSWER: A"


def test_a_reply_has_its_prompt_reasoning_usage_and_ending(read):
    logged, answer = whole("sums-good")["samples"][3], read("sums-good").answers[3]
    (reply,) = answer.turns

    assert logged["events_data"]["messages"][0]["content"].startswith("attachment://")
    assert answer.prompt == [{k: m[k] for k in ("role", "content")} for m in logged["messages"][:2]]
    assert (reply.text, reply.reasoning, reply.finish_reason) == ("19", "Start at 14.", "length")
    assert (reply.prompt_tokens, reply.completion_tokens) == (25, 3)  # 5 of them from the cache
    assert reply.latency == logged["output"]["time"]


def test_a_last_message_that_an_agent_rewrote_is_taken_from_the_output(read):
    rewritten = whole("sums-good")
    rewritten["samples"][3]["messages"][-1] |= {"id": "new", "content": "19"}

    assert read(rewritten).answers[3] == read("sums-good").answers[3]


def test_an_agent_s_turns_are_calls_and_results(read):
    run = read("agent")
    call, result, reply = run.answers[0].turns

    assert [each["content"] for each in run.answers[0].prompt] == [
        "Give 1 and 1.",
        "2",
        "Give 11 plus 1.\n[image]",
    ]
    (made,) = call.tool_calls
    assert (made["name"], made["arguments"]) == ("add", '{"left": 11, "right": 1}')
    assert result == {"role": "tool", "content": "12", "tool_call_id": made["id"]}
    assert (reply.text, reply.tool_calls) == ("12", None)
    assert (call.prompt_tokens, reply.prompt_tokens) == (35, 55)
    stopped = run.answers[3].grade
    assert (stopped.status, stopped.rule) == ("truncated", "match gave I after the message limit")
    assert [answer.question.withheld for answer in run.answers] == [False, True, False, False]
    assert "base64" not in repr(run)


def test_calls_replace_the_text_that_an_earlier_version_made_of_them(board):
    logs = MADE / "agent.eval", MADE / "react.eval"
    board("import", *logs)
    # The hashes that these logs got while calls were imported as text.
    assert board.query("SELECT identity ->> 'log' FROM model ORDER BY id") == [
        ("ed43a2e33d55a5367af4ef3de4a47ff7",),
        ("da718a402682d449ed746744b884eb08",),
    ]
    scores = board.scores()
    board.query("UPDATE run SET runner_settings = json_remove(runner_settings, '$.tools')")
    assert board("import", *logs).stdout.count("Replaced") == 2
    assert board("import", *logs).stdout.count("Unchanged") == 2
    assert board.scores() == scores

    answer = board.answers("-m", "clumsy")[0]
    add, submit = (each["function"] for each in answer["tools"])
    assert add["parameters"]["required"] == ["left", "right"]
    assert submit["description"].startswith("You add whole numbers")
    _, calls, *results, _ = answer["transcript"]
    assert [call["arguments"] for call in calls["tool_calls"]][1:] == ['{"left": eleven']
    assert [(r["tool_call_id"], r["content"][:5]) for r in results] == [
        ("c0", "12"),
        ("c1", "Error"),
    ]


def test_removed_transcripts_stay_removed_when_their_text_becomes_calls(board):
    board("import", MADE / "react.eval")
    # As an earlier version stored them: with other texts, under other hashes.
    board.query("UPDATE reply SET hash = hash || '!', text = '[calls add]', tool_calls = NULL")
    board.query(
        "UPDATE answer SET hash = hash || '!', reply = reply || '!',"
        " turns = json_array(json_object('reply', reply || '!'))"
    )
    board.query("UPDATE grade SET answer = answer || '!'")
    board.query("UPDATE run SET runner_settings = json_remove(runner_settings, '$.tools')")
    board("release", "first")
    notice = {"release": "first", "model": "clumsy", "remove_transcripts": True, "text": "Asked."}
    board.configure(notices=[notice])
    board("import", MADE / "react.eval", MADE / "sums-good.eval")
    board("build")
    assert "Let me see." in repr(board.answers("-m", "clumsy"))
    assert not [file for file in board.files_containing("Let me see.") if "public" in file.parts]


def test_a_part_of_a_task_is_complete_and_says_how_large_the_task_is(read):
    for name, ids in (("sums-limit", ["s1", "s2"]), ("sums-ids", ["s1", "s4"])):
        run = read(name)
        assert [answer.question.id for answer in run.answers] == ids
        assert (run.planned, run.task_size, sum(scores_of(run)) / 2) == (2, 4, printed(name))


def test_a_scorer_that_was_added_later_leaves_the_result_in_its_table(read):
    before, after = read("sums-good"), read("sums-rescored")

    assert (after.metric, after.setup) == (before.metric, before.setup)
    assert read("sums-rescored", "includes").setup["scorer"] == {"name": "includes"}


def test_the_judge_is_part_of_the_setup(read):
    assert read("judged-good").setup["scorer"]["options"]["model"] == "judge"
    by_role = whole("judged-good")
    del by_role["results"]["scores"][0]["params"]["model"]
    assert read(by_role).setup["grader"] == "each model grades itself"

    role = {"model": "openai/judge", "config": {"seed": 1}, "base_url": "x", "args": {"a": 1}}
    by_role["eval"]["model_roles"] = {"grader": role}
    setup = read(by_role).setup
    assert setup["model_roles"] == {"grader": {"model": "judge", "seed": 1}}
    assert "grader" not in setup


def test_no_key_path_or_address_is_kept(board, imported):
    names = ("sums-good", "sums-error", "judged-good")
    for planted in PLANTED:
        assert all(planted in json.dumps(whole(name)) for name in names)
    imported(*names)

    shown = json.dumps([board.answers(), board.scores()])
    assert "refused the key" in str(board.query("select * from failure"))
    for planted in PLANTED:
        assert planted not in shown
        assert board.files_containing(planted) == []


@pytest.mark.parametrize(
    ("logged", "name"),
    [
        ("openai/gpt-4o", "gpt-4o"),
        ("openai/azure/gpt-4o", "gpt-4o"),
        ("anthropic/bedrock/claude", "claude"),
        ("google/vertex/gemini", "gemini"),
        ("openai/Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("openai-api/own/Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("openrouter/google/gemma", "google/gemma"),
        ("hf/google/gemma", "google/gemma"),
        ("vllm//models/step-100", "/models/step-100"),
        ("vllm/./step-100", "./step-100"),
    ],
)
def test_a_model_is_named_without_its_provider(logged, name):
    assert model_name(logged) == name


def test_a_local_model_is_named_by_its_folder(read):
    local = whole("sums-good")
    local["eval"] |= {"model": "hf/local", "model_args": {"model_path": "/models/step-100"}}

    assert (read(local).model, read(local).access) == ("/models/step-100", "weights")


@pytest.mark.parametrize(
    ("task", "registered", "name"),
    [
        ("inspect_evals/gsm8k", "inspect_evals/gsm8k", "gsm8k"),
        ("inspect_evals/gsm8k", None, "gsm8k"),
        ("exam/anatomy", "ours/exam", "exam/anatomy"),
        ("exam/anatomy", "exam", "exam/anatomy"),
    ],
)
def test_a_task_is_named_without_its_package(task, registered, name):
    assert task_name({"task": task, "task_registry_name": registered}) == name


def repacked(file, parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in parts:
            archive.writestr(name, content)
    return file


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_deflate_is_read_and_the_last_member_of_a_name_counts(read, log, tmp_path):
    stale, fresh = members(log("sums-error")), members(log("sums-retried"))
    both = repacked(tmp_path / "both.eval", [*stale.items(), *fresh.items()])

    assert read(both) == read("sums-retried") != read("sums-error")


def test_only_logs_are_recognised(log, tmp_path):
    header = whole("sums-no-samples")
    others = [log({"a.eval": header}), log({"results": {}, "eval": {"created": 1}})]
    others.append(repacked(tmp_path / "book.xlsx", [("[Content_Types].xml", "")]))

    assert not any(reader.recognises(file, file.read_bytes()) for file in others)
    assert all(reader.recognises(file, file.read_bytes()) for file in MADE.glob("*.eval"))


def test_a_log_that_cannot_be_read_is_refused_with_the_cause(board, log, tmp_path):
    good, packed = members(log("sums-good")), log("sums-good").read_bytes()
    chunked = [*good.items(), ("samples/s1_epoch_1/sample.json", "{}")]
    board.configure()
    for file, cause in (
        (board.write("cut.eval", packed[:-200]), "cut off or damaged"),
        (board.write("bits.eval", packed[:2500] + bytes(99) + packed[2599:]), "cut off or damaged"),
        (repacked(tmp_path / "a.eval", good.items(), zipfile.ZIP_BZIP2), "packed in a way"),
        (repacked(tmp_path / "b.eval", chunked), "in chunks"),
        (log(whole("sums-good") | {"version": 3}), "version 2"),
    ):
        assert cause in board("import", file, status=2).stderr


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(files, "LARGEST_PIECE", "in one piece"), (files, "LARGEST_UNPACKED", "unpacks to")],
)
def test_the_unpacked_size_is_bounded(read, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 5000)

    with pytest.raises(EvalsiteError, match=cause):
        read("sums-good")


def test_a_failed_run_of_a_version_that_declares_no_scorer_is_only_incomplete(imported):
    older = whole("sums-error") | {"results": None, "reductions": None}
    older["eval"] |= {"scorers": None, "model": "mockllm/older"}
    failed = imported(older, "sums-good")["inspect/sums", "older"]

    assert failed["unranked_reason"] == "incomplete: 0 of 4 answers graded"


@pytest.mark.parametrize("name", ["scorers", "grouped", "no-mean"])
def test_the_metric_does_not_depend_on_the_order_of_keys(read, name):
    logs = whole(name), whole(name)
    for each in logs:
        each["results"].pop("headline", None)
    for score in logs[1]["results"]["scores"]:
        score["metrics"] = dict(reversed(score["metrics"].items()))

    assert read(logs[0]) == read(logs[1])
