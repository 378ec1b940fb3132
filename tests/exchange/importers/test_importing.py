"""What holds for every tool's logs. The cases alter copies of one run of lm-eval."""

import gzip
import shutil

import pytest

from evalsite.exchange.redaction import redacted_message, redacted_settings
from tests.support.api import adds
from tests.support.data.peer_logs import LOGS, edit_json, edit_lines, only

TASK = "lm-eval/arith"
TABLES = ("model", "protocol", "question", "run", "reply", "answer", "grade", "reported")


@pytest.fixture
def log(tmp_path):
    """Makes a run of the named model, with the first `wrong` of its right answers made wrong."""

    def make(model, *, wrong=0, version=None, shots=0, later=0, lines=20, folder=None):
        copy = tmp_path / "logs" / (folder or model)
        shutil.copytree(LOGS / "lm-eval/four-in-five", copy)
        samples = only(copy, "samples_*")
        edit_lines(
            samples, lambda line: line.update({"exact_match": 0} if line["doc_id"] < wrong else {})
        )
        samples.write_text("".join(samples.read_text().splitlines(keepends=True)[:lines]))

        def change(results):
            (figures,) = results["results"].values()
            metric = next(name for name in figures if name.startswith("exact_match,"))
            figures[metric] = (16 - wrong) / 20
            results.update(model_name=model, date=results["date"] + later)
            results["configs"]["arith"]["num_fewshot"] = shots
            results["versions"].update({"arith": version} if version else {})

        edit_json(only(copy, "results_*"), change)
        return copy

    return make


def by_model(board, *arguments):
    return {result["model"]: result for result in board.scores(*arguments)}


def counts(board):
    return {table: board.query(f"SELECT count(*) FROM {table}") for table in TABLES}


def site_text(board, folder="public"):
    files = [file for file in (board.path / "site" / folder).rglob("*") if file.is_file()]
    unpacked = (
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    )
    return b"\n".join(unpacked).decode(errors="replace")


def test_the_three_tools_logs_reach_a_published_site_with_no_model_or_key(board, remote):
    folder = board.path.parent / "logs"
    for name in ("evalscope/two-models", "lm-eval/four-in-five"):
        shutil.copytree(LOGS / name, folder / name)
    shutil.copy(LOGS / "inspect/sums-good.eval", folder)
    board("import", folder)
    results = board.scores()
    assert sorted((r["benchmark"], r["model"], r["score"], r["origin"]) for r in results) == [
        ("evalscope/sums", "steady", 50, "imported"),
        ("evalscope/sums", "tiny", 100, "imported"),
        ("inspect/sums", "good", 75, "imported"),
        ("lm-eval/arith", "four-in-five", 80, "imported"),
    ]
    assert all(r["low"] < r["score"] < r["high"] for r in results if r["score"] < 100)
    assert all(r["rank_best"] == 1 for r in results)
    assert [r["score"] for r in board.scores("--level", "overall")] == []
    before = counts(board)
    assert "Imported" not in board("import", folder).stdout
    assert counts(board) == before
    board("build")
    board("publish", "--remote", remote.path)
    board("verify", "site/public")
    text = site_text(board)
    assert "as run with inspect" in text and "用 evalscope 运行" in text
    assert "evalsite run" not in text.replace("`evalsite run`", "")


def test_models_of_one_task_are_ranked_and_compared(board, log):
    board("import", log("a"), log("b", wrong=4))
    results = by_model(board)
    assert [results[model]["score"] for model in "ab"] == [80, 60]
    assert results["a"]["protocol"] == results["b"]["protocol"]
    assert results["b"]["rank_best"] is not None
    assert "20.0" in board("compare", "a", "b").stdout


def test_another_version_of_the_task_is_not_ranked_with_the_rest(board, log):
    said = board("import", log("a"), log("b"), log("c", version=7, later=60)).stdout
    assert "c: 80.0 on 20 questions; imported with another version of the task." in said
    results = by_model(board)
    assert [results[model]["rank_best"] for model in "abc"] == [1, 1, None]

    board.configure(benchmarks={TASK: {"protocol": results["c"]["protocol"]}})
    assert [r["rank_best"] for r in map(by_model(board).get, "abc")] == [None, None, 1]
    board.configure(benchmarks={TASK: {"protocol": "12345678"}})
    assert results["c"]["protocol"] in board("scores", status=2).stderr


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_run_that_broke_off_is_incomplete_and_never_heads_the_table(board, log, order):
    logs = {"a": log("a"), "b": log("b", lines=7, later=60)}
    for model in order:
        board("import", logs[model])
    a, b = map(by_model(board).get, "ab")
    assert (a["complete"], a["rank_best"]) == (True, 1)
    assert (b["complete"], b["rank_best"], b["counts"]["pending"]) == (False, None, 13)
    assert b["unranked_reason"] == "incomplete: 7 of 20 answers graded"
    assert (a["protocol"] == b["protocol"]) == (order == "ab")


def test_the_newer_run_counts_whichever_is_imported_last(board, log):
    board("import", log("a", wrong=2, later=60, folder="new"))
    assert "another result counts" in board("import", log("a", folder="old")).stdout
    assert board.score()["score"] == 70
    # Scored again, it keeps its date.
    board("import", log("a", wrong=3, later=60, folder="rescored"))
    assert board.score()["score"] == 65


def test_bad_logs_are_all_named_and_the_rest_are_imported(board, log):
    good, changed, damaged = log("a"), log("b"), log("c")
    edit_lines(only(changed, "samples_*"), lambda line: line.update(exact_match=1))
    edit_json(only(damaged, "results_*"), lambda results: results.update(date=10**400))
    said = board("import", changed, damaged, status=2).stderr
    assert "its answers give 1 for" in said and "wrote 0.8" in said
    assert "nothing was imported" in said and "a field is malformed" in said
    assert list(board.path.iterdir()) == []
    said = board("import", good.parent, status=1).stderr
    assert "logs/b/results_" in said and "logs/c/results_" in said
    assert list(by_model(board)) == ["a"]


def test_two_checkpoints_are_not_taken_for_one_model(board, log):
    first, second = (log(f"/runs/{n}/final", folder=str(n), wrong=n) for n in (1, 2))
    board("import", first)
    assert "-m NAME" in board("import", second, status=2).stderr
    board("import", second, "-m", "run-2")
    assert {m: r["score"] for m, r in by_model(board).items()} == {"final": 75, "run-2": 70}
    assert board.files_containing("/runs/") == []
    assert "Imported" not in board("import", first.parent).stdout


def test_a_log_keeps_the_names_that_it_was_given(board, log):
    folder = log("s3://team-bucket/runs/a?token=1", folder="a")
    board("import", folder, "-m", "nice", "--name", "sums")
    assert board("import", folder).stdout.startswith("Unchanged: lm-eval/sums, nice: 80.0")
    assert "also on the board as lm-eval/sums, nice" in board("import", folder, "-m", "b").stderr


def test_an_address_is_cut_from_a_models_name(board, log):
    said = board("import", log("s3://team-bucket/runs/a?token=1", folder="a")).stdout
    assert said.startswith("Imported lm-eval/arith, a: ")
    assert board.files_containing("team-bucket") == []


def test_a_private_model_is_not_imported_under_its_servers_name(board, log):
    board.configure(models={"next": {"model": "lab/secret", "evaluate": False, "private": True}})
    assert "`-m next`" in board("import", log("lab/secret", folder="a"), status=2).stderr


def test_a_misspelt_entry_does_not_leave_a_set_open(board, log):
    board("import", log("a"))
    board.configure(benchmarks={"lm_eval/arith": {"closed": True}})
    assert f"the imported benchmark is {TASK}" in board("build", status=2).stderr


def test_the_boards_own_exports_are_not_imported_unless_named(board, log):
    shutil.copytree(log("a"), board.path / "logs")
    board("import", ".", "--db", "other.db")
    board("export", "--format", "eee", "--db", "other.db")
    assert board("import", ".", "--db", "other.db").stdout.count("\n") == 1
    assert board("import", "exports").stdout.startswith("Imported lm-eval/arith, a: 80.0")


def test_failed_runs_neither_head_the_table_nor_hide_a_result_in_the_views(board, log):
    failed = [log(model, shots=5, later=60, folder=f"failed-{model}") for model in "ab"]
    for each in failed:
        edit_lines(only(each, "samples_*"), lambda line: line.update(exact_match=float("nan")))
    said = board("import", log("a"), *failed)
    assert "0 answers graded; imported with other settings of the task: fewshot_seed, n_shot" in (
        said.stdout
    )
    assert "set `protocol`" in said.stderr
    assert {m: r["rank_best"] for m, r in by_model(board).items()} == {"a": 1, "b": None}
    latest = board.query("SELECT model, mean FROM results WHERE latest ORDER BY model")
    assert latest == [("a", 0.8), ("b", None)]


def test_an_entry_gives_the_benchmark_a_dimension_and_the_model_its_details(board, log):
    board("import", log("a"))
    entry = {"dimension": "semantics", "title": "Sums", "description": "Adding two numbers."}
    board.configure(
        models={"a": {"evaluate": False, "organization": "Example Labs"}}, benchmarks={TASK: entry}
    )
    assert board.score("--level", "overall")["score"] == 80
    result = board.score()
    assert not result["differs_from_entry"] and "imported from lm-eval" in result["labels"]
    board("build")
    text = site_text(board)
    assert "Adding two numbers." in text and "Example Labs" in text


def test_what_an_entry_hides_stays_off_the_site(board, log, remote):
    figure = log("hidden-model", version=3, folder="figure")
    only(figure, "samples_*").unlink()
    board("import", log("a"), log("hidden-model"), figure)
    board("import", log("a", folder="again"), "--name", "hidden-task")
    question = board.answers()[0]["question"]
    hidden = {"hidden-model": {"evaluate": False, "private": True}}
    board.configure(models=hidden)
    board("build")
    benchmarks = {TASK: {"closed": True}, "lm-eval/hidden-task": {"private": True}}
    board.configure(models=hidden, benchmarks=benchmarks)
    assert "evalsite build" in board("publish", "--remote", remote.path, status=2).stderr
    board("build")
    board("publish", "--remote", remote.path)
    text = site_text(board)
    assert [word for word in ("hidden-model", "hidden-task", question) if word in text] == []


def test_runs_without_answers_share_a_table_of_reported_figures(board, log):
    logs = [log("a"), log("b", wrong=4), log("b", wrong=2, later=-(10**6), folder="older")]
    for each in logs:
        only(each, "samples_*").unlink()
        assert "shown apart" in board("import", each).stdout
    before = counts(board)
    board("import", *logs)
    assert counts(board) == before
    shown = [(r["model"], r["score"], r["origin"], r["rank_best"]) for r in board.scores()]
    assert shown == [("a", 80, "reported", None), ("b", 60, "reported", None)]
    board("build")


def test_imports_go_through_runs_merges_and_releases_beside_measured_results(sums_board, log):
    board, folder = sums_board(4, a=adds), log("a")
    board("import", folder, "--db", "other.db")
    board("run")
    board("merge", "other.db")
    assert board("import", folder).stdout.startswith("Unchanged")
    board("release")
    board("import", log("a", wrong=2, later=60, folder="newer"))
    assert TASK in board("diff").stdout
    board("export", "--public")
    found = {r["benchmark"]: (r["origin"], r["score"]) for r in board.scores()}
    assert found == {"sums": ("measured", 100), TASK: ("imported", 70)}


def test_a_shell_pattern_may_name_a_logs_other_files(board, log):
    board("import", *log("a").iterdir(), *(LOGS / "evalscope/two-models").iterdir())
    assert sorted(result["score"] for result in board.scores()) == [50, 80, 100]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-m", "x"], "the logs have 2: a, b"),
        (["-b", "arit"], "Did you mean 'arith'?"),
        (["--metric", "f1"], "no task has the metric 'f1'"),
        (["--dimension", "code"], '[benchmarks."TOOL/TASK"]'),
        (["--name", "own"], "runs here"),
    ],
)
def test_options_that_do_not_fit_are_refused(board, log, arguments, expected):
    board.configure(benchmarks={"lm-eval/own": {"kind": "number", "file": "sums.csv"}})
    assert expected in board("import", log("a"), log("b"), *arguments, status=2).stderr
    assert not (board.path / "results.db").exists() or counts(board)["run"] == [(0,)]


def test_what_is_no_log_is_refused(board, log):
    board.write("empty/notes.txt", "Nothing here.")
    assert "holds no log" in board("import", "empty", status=2).stderr
    board.write("cut.eval", b"PK\x03")
    assert "cut.eval is damaged" in board("import", "cut.eval", status=2).stderr
    assert "the run's folder" in board("import", only(log("a"), "samples_*"), status=2).stderr


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("No file '/home/ann/data/q.json'", "No file '[path removed]'"),
        (r"cannot open C:\Users\ann\q.json", "cannot open [path removed]"),
        ("401 from https://ann:pw@host/v1?key=1 twice", "401 from [address removed] twice"),
        ("Incorrect API key provided: abcd1234efgh", "Incorrect API key provided: [key removed]"),
        ("Authorization: Bearer abcd.1234", "Authorization: Bearer [key removed]"),
        ("expected 3/4 and/or </answer>", "expected 3/4 and/or </answer>"),
    ],
)
def test_a_failures_message_loses_paths_addresses_and_keys(message, expected):
    assert redacted_message(message) == expected


def test_settings_keep_what_decides_the_measurement():
    settings = {"data": "/home/ann/q.json", "api_key": "x", "max_tokens": 9, "judge": "org/name"}
    settings["grader"] = {"base_url": "http://host/v1", "extra_headers": {"a": "b"}}
    settings |= dict.fromkeys(("wandb_token", "searchKey", "private_key"), "Zq81mXw04LtPvb73")
    alike = {"answer_key": "ground_truth_v2", "stop_token": "<|reserved_special_token_12|>"}
    kept = {"data": "q.json", "max_tokens": 9, "judge": "org/name", "grader": {}}
    assert redacted_settings(settings | alike) == kept | alike


def test_a_result_of_another_metric_says_which(board):
    made = LOGS / "lm-eval"
    board("import", made / "small", made / "checkpoint", "-b", "colours")
    board("import", made / "small", "-b", "colours", "--metric", "acc_norm", "-m", "other")
    other = by_model(board)["other"]
    assert other["unranked_reason"] == "imported with another metric: acc_norm,none"
    assert (other["metric"], by_model(board)["tiny@step-100"]["metric"]) == (
        "acc_norm,none",
        "acc,none",
    )


@pytest.mark.parametrize(
    ("reply", "count"),
    [("Error: upstream request failed with status 429.", 1), ("!" * 200, 20)],
    ids=["error", "noise"],
)
def test_a_broken_servers_replies_are_no_score_though_the_tool_graded_them(
    board, log, reply, count
):
    def break_reply(line):
        line.update({"resps": [[reply]]} if line["doc_id"] < count else {})

    edit_lines(only(folder := log("a"), "samples_*"), break_reply)
    assert "the tool gave 80.0" in board("import", folder).stdout
    result = board.score()
    assert (result["rank_best"], result["counts"]["model_error"]) == (None, count)
    board.configure(models={"a": {"evaluate": False, "accept_replies": True}})
    assert (board.score()["rank_best"], board.score()["score"]) == (1, 80)
