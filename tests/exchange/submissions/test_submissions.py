"""One board exports a model's replies, and another checks and grades them."""

import gzip
import json

import pytest

from evalsite.errors import EvalsiteError
from evalsite.exchange.submissions import file_format as submission_file
from tests.support.api import adds, completion, error, number_of, sums, two_in_three
from tests.support.submissions import clone_of, read_lines, submit, write_lines

SUMS = {"kind": "number", "file": "sums.jsonl"}
FACTS = {"kind": "factual", "file": "facts.jsonl"}
KEY = "sk-canary-0123456789abcdefghij"


@pytest.fixture
def configure(board, api):
    """The maintainers' board, on which `ours` gets all right and `guest` would get 6 of 10."""
    api.models = {"ours": adds, "guest": two_in_three}
    board.write_rows("sums.jsonl", sums(10))

    def write(on=board, models=(), benchmarks=(), **keys):
        on.configure(
            site={"languages": ["en"]},
            models={"ours": api.entry(), **dict(models)},
            benchmarks={"sums": SUMS | keys, **dict(benchmarks)},
        )

    write()
    return write


@pytest.fixture
def file(board, api, configure):
    return submit(clone_of(board), api)


@pytest.fixture
def judged(board, api):
    """Sets up a judged benchmark. The guest names Oslo for 3 of its 4 facts."""
    api.models = {
        "ours": lambda call: "Oslo",
        "guest": lambda call: "Oslo" if number_of(call) else "Bergen",
        "strict": lambda call: (
            f"judge-canary\nGrade: {'INCORRECT' if 'Bergen' in call.prompt else 'CORRECT'}"
        ),
        "lenient": lambda call: "Grade: CORRECT",
    }
    board.write_rows(
        "facts.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(4)]
    )

    def write(judge, **keys):
        models = {"ours": api.entry(), judge: api.entry(evaluate=False, **keys)}
        board.configure(models=models, judge={"model": judge}, benchmarks={"facts": FACTS})

    write("strict")
    return write


def rows_of(board):
    tables = ("model", "run", "reply", "answer", "grade")
    return [board.query(f"SELECT * FROM {table} ORDER BY 1") for table in tables]


def refusal(board, *arguments):
    """A dry run and an import give the same reason, and neither stores anything."""
    before = rows_of(board) if (board.path / "results.db").exists() else None
    dry = board("import", "--dry-run", *arguments, status=1).stderr
    real = board("import", *arguments, status=2).stderr
    assert dry.partition("would be refused:")[2] == real.partition("nothing was imported:")[2] != ""
    assert before == (rows_of(board) if (board.path / "results.db").exists() else None)
    return real


def test_a_submission_is_graded_here_labelled_and_changes_no_other_result(board, api, file):
    board("run")
    ours = board.score()
    header, answers = read_lines(file)
    write_lines(file, header | {"score": 100}, [answer | {"score": 1} for answer in answers])
    api.calls.clear()
    assert "Imported sums, guest: 60.0 on 10 questions; submitted" in board("import", file).stdout
    guest = board.score("-m", "guest")
    assert (guest["score"], guest["origin"], guest["unranked_reason"]) == (60, "submitted", None)
    assert guest["protocol"] == ours["protocol"] == board.score("-m", "ours")["protocol"]
    assert board.score("-m", "ours")["score"] == 100 and api.calls == []
    assert "submitted" in board("scores").stdout

    before = rows_of(board)
    assert "Unchanged: sums, guest: 60.0" in board("import", file).stdout
    assert rows_of(board) == before
    board("build")
    (page,) = board.built("models/guest/index.html")
    assert ">submitted</span>" in page.read_text()
    assert "evalsite import submissions/guest.jsonl" in page.read_text()


def test_the_file_has_what_was_sent_and_said_and_nothing_else(board, api, judged):
    def thinks(call):
        return completion("Oslo", reasoning_content="Let me see.", model="guest-0613")

    api.models["/srv/canary-models/guest"] = thinks
    board.env["GUEST_API_KEY"] = KEY
    guest = api.entry(
        model="/srv/canary-models/guest", api_key_env="GUEST_API_KEY", organization="Acme"
    )
    models = {"guest": guest, "ours": api.entry(), "strict": api.entry(evaluate=False)}
    board.configure(models=models, judge={"model": "strict"}, benchmarks={"facts": FACTS})
    board("run")
    assert "submissions/guest.jsonl" in board("export", "--submission", "-m", "guest").stdout
    file = board.path / "submissions/guest.jsonl"
    text = file.read_text()
    secrets = ["canary", api.url, str(board.path), '"ours"', "strict", "Fact", "score"]
    assert [each for each in secrets if each in text] == []
    header, answers = read_lines(file)
    assert header["model"] == {
        "id": "guest",
        "name": "guest",
        "access": "api",
        "organization": "Acme",
        "version": "guest-0613",
        "settings": {"runner": "openai"},
    }
    turn = {"text": "Oslo", "reasoning": "Let me see.", "finish_reason": "stop"}
    assert [a["turns"] for a in answers] == [
        [turn | {"prompt_tokens": 11, "completion_tokens": 7}]
    ] * 4

    board("run")
    board("export", "--submission", "-m", "guest", "-o", "again.jsonl.gz")
    assert gzip.decompress((board.path / "again.jsonl.gz").read_bytes()).decode() == text
    taken = board("export", "--submission", "-m", "guest", "-o", "facts.jsonl", status=2)
    assert "not a submission" in taken.stderr
    assert "Fact 0" in (board.path / "facts.jsonl").read_text()


def test_a_reply_that_holds_a_key_stops_the_export(board, api, configure):
    api.models["ours"] = lambda call: f"{KEY if number_of(call) == 4 else ''}\n{adds(call)}"
    board("run")
    board.env["OPENAI_API_KEY"] = KEY
    found = board("export", "--submission", "-m", "ours", status=1).stderr
    assert "question q4" in found and KEY not in found
    assert not (board.path / "submissions").exists()


def test_what_may_not_be_public_is_exported_only_on_request(board, api, configure):
    board.write_rows("exam.jsonl", sums(14)[10:])
    board.write_rows(
        "marked.jsonl", [row | {"canary": "Keep off the web."} for row in sums(18)[14:]]
    )
    benchmarks = {
        "exam": SUMS | {"file": "exam.jsonl", "closed": True},
        "marked": SUMS | {"file": "marked.jsonl"},
    }
    configure(benchmarks=benchmarks)
    submitter = clone_of(board)
    submitter("run", "-m", "guest", "--api-url", api.url)
    export = ("export", "--submission", "-m", "guest")
    said = submitter(*export).stderr
    assert "exam: it is a closed set" in said and "marked: its publisher" in said
    header, answers = read_lines(submitter.path / "submissions/guest.jsonl")
    assert {*header["benchmarks"], *(answer["benchmark"] for answer in answers)} == {"sums"}
    assert "--include-withheld" in submitter(*export, "-b", "exam", status=2).stderr

    submitter(*export, "--include-withheld")
    folder = submitter.path / "exports/submissions"
    assert (folder / ".gitignore").read_text() == "*\n"
    assert "What is" not in (folder / "guest.jsonl").read_text()
    board("import", folder)
    assert {r["benchmark"]: r["score"] for r in board.scores()} == {
        "sums": 60,
        "exam": 75,
        "marked": 75,
    }

    configure(submitter, {"guest": api.entry(private=True)})
    assert "guest is private" in submitter(*export, status=2).stderr


def test_a_trial_or_an_unfinished_run_is_not_exported(board, api, configure):
    board("run", "--limit", 3)
    assert "trial run" in board("export", "--submission", "-m", "ours", status=2).stderr
    api.models["ours"] = lambda call: error(400)
    board("run", status=1)
    assert "lacks 7 answers" in board("export", "--submission", "-m", "ours", status=2).stderr


def test_it_is_found_by_content_however_it_was_saved(board, file):
    text = file.read_text()
    header, *answers = text.splitlines()
    forms = {
        "bom.txt": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "packed": gzip.compress(text.encode()),
        "wide.json": text.encode("utf-16"),
        "shuffled.jsonl": "\n\n".join([header, *reversed(answers)]).encode(),
    }
    board.write("inbox/README.md", 'Its header has "evalsite_submission": 1.')
    board.write("inbox/deep/guest.jsonl", text)
    assert "Imported sums, guest: 60.0" in board("import", "inbox").stdout
    for name, content in forms.items():
        assert "Unchanged: sums, guest" in board("import", board.write(name, content)).stdout


def test_a_damaged_file_is_refused_with_its_cause(board, file):
    content = file.read_bytes()
    lines = content.splitlines(keepends=True)
    for cause, damaged in {
        "line 11 is cut off": content[:-20],
        "promises 10 answers to sums, and it holds 9": b"".join(lines[:-1]),
        "extra or repeated answers": content + lines[3],
        "second header": content * 2,
        "does not start with a submission's header": b"".join(lines[1:]),
        "cut off or damaged": gzip.compress(content)[:-30],
        "version 2 of the format": content.replace(b'submission":1', b'submission":2'),
        "finish_reason is not valid": content.replace(b'"stop"', b'"tool_calls"'),
        "one line of visible text": content.replace(b'"id":"guest"', b'"id":"a\\n\\u001b[2J"'),
        "settings is not valid": content.replace(b'"openai"', b'["\\ud800", NaN]'),
        "text is not valid": content.replace(b"Answer", b"\\ud800"),
        "dated in the future": content.replace(b'"last_reply":"2', b'"last_reply":"3'),
    }.items():
        assert cause in refusal(board, board.write("damaged.jsonl", damaged))


def test_a_file_that_unpacks_to_too_much_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(submission_file, "LARGEST_FILE", 2 * 1024**2)
    (tmp_path / "huge").write_bytes(gzip.compress(b'{"evalsite_submission":1' + b" " * 3 * 1024**2))
    with pytest.raises(EvalsiteError, match="more than 2 MB"):
        submission_file.read_submission(tmp_path / "huge")


def test_picked_or_doubled_answers_are_refused(board, api, configure):
    file = submit(clone_of(board), api, "--repeats", 2)
    header, answers = read_lines(file)
    wrong = [answer for answer in answers if answer["turns"][0]["text"] == "Answer: -1"]
    better = wrong[0] | {"id": "other", "turns": [{"text": "1000", "finish_reason": "stop"}]}
    for cause, picked in {
        "answers are missing for 4 of the board's 10": [a for a in answers if a not in wrong],
        "repeats are missing for 1 of": [a for a in answers if a != wrong[0]],
        "repeated answers": [*answers, better],
        "more than one for one prompt": [*answers, answers[5]],
        "extra repeats": [*answers, answers[0] | {"repeat": 2}],
        "lack a reply": [answers[0] | {"turns": []}, *answers[1:]],
    }.items():
        assert cause in refusal(board, write_lines(board.path / "picked.jsonl", header, picked))
    configure(repeats=3)
    assert "--repeats 3" in refusal(board, file)
    configure(repeats=1)
    assert "first 1 of its repeats" in board("import", file).stderr
    assert board.score()["repeats"] == 1


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        ({"file": "reworded.jsonl"}, "none of its replies answers a prompt"),
        ({"file": "edition.jsonl"}, "2 answers to other prompts"),
        ({"sampling": {"temperature": 0.7}}, "other sampling settings"),
        ({"sample": 6}, "missing for 4 of"),
        ({"exclude": {"q3": "Too hard."}}, "missing for 1 of the board's 10 questions ('q3')"),
    ],
)
def test_replies_under_another_protocol_are_refused(theirs, cause, board, api, configure):
    submitter = clone_of(board)
    submitter.write_rows(
        "reworded.jsonl", [r | {"question": f"{r['question']} Easy!"} for r in sums(10)]
    )
    submitter.write_rows("edition.jsonl", sums(12)[2:])
    configure(submitter, **theirs)
    assert cause in refusal(board, submit(submitter, api))


def test_a_models_own_sampling_needs_the_maintainers_word(board, api, configure):
    file = submit(clone_of(board), api, "--set", "sampling.temperature=0.7")
    assert 'sampling of its own, {"temperature":0.7}' in refusal(board, file)
    configure(models={"guest": {"evaluate": False, "sampling": {"temperature": 0.7}}})
    board("import", file)
    result = board.score()
    assert result["setup"]["departures"] == {"temperature": 0.7}
    assert not result["differs_from_entry"]


def test_reasoning_and_its_budget_are_taken_and_shown(board, api, configure):
    submitter = clone_of(board)
    board("import", submit(submitter, api, "--set", "reasoning=high"))
    departures = board.score()["setup"]["departures"]
    assert departures == submitter.score()["setup"]["departures"]
    assert departures["reasoning"] == "high" and departures["max_tokens"] > 2048


def test_a_benchmark_that_the_board_lacks_is_never_loaded(board, file):
    board.write("plugin.py", "open('ran', 'w')")
    header, answers = read_lines(file)
    for name in ("plugin.py", "starter-guess"):
        both = header | {
            "benchmarks": header["benchmarks"] | {name: {**header["benchmarks"]["sums"]}}
        }
        write_lines(file, both, [*answers, *(answer | {"benchmark": name} for answer in answers)])
        assert f"{name}: the board has no such benchmark" in refusal(board, file)
    assert not (board.path / "ran").exists()
    board("import", file, "-b", "sums")
    assert board.score()["score"] == 60


def test_moved_rows_keep_their_replies_and_further_ones_are_passed_over(board, api, configure):
    rows = [{"question": row["question"], "answer": row["answer"]} for row in sums(12)]
    board.write_rows("sums.jsonl", rows)
    file = submit(clone_of(board), api)
    board.write_rows("sums.jsonl", [*reversed(rows[:9]), rows[1]])
    assert "ignoring 3 extra answers" in board("import", file).stderr
    assert board.score()["score"] == 70


def test_it_cannot_take_the_place_of_a_model_from_elsewhere(board, api, configure, file):
    api.models["trial"] = adds
    configure(models={"ours": api.entry(formerly=["old"]), "planned": api.entry()})
    board("run", "-m", "ours", "-m", "trial", "--api-url", api.url)
    header, answers = read_lines(file)
    for id in ("ours", "old", "OURS", "trial", "planned"):
        write_lines(file, header | {"model": header["model"] | {"id": id}}, answers)
        assert "-m NAME" in refusal(board, file)
    assert "from elsewhere" in refusal(board, file, "-m", "ours")
    board("import", file, "-m", "theirs")
    assert {r["model"]: r["score"] for r in board.scores()} == {
        "ours": 100,
        "trial": 100,
        "theirs": 60,
    }


def test_it_decides_neither_a_tables_protocol_nor_its_repeats(board, api, configure):
    board("run")
    board.write_rows("sums.jsonl", sums(12))
    file = submit(clone_of(board), api, "--repeats", 2)
    assert "evalsite run -b sums" in refusal(board, file)
    assert board.score()["unranked_reason"] is None
    board("run")
    board("import", file)
    api.models["late"] = adds
    configure(models={"late": api.entry()})
    board("run")
    assert {r["model"]: r["repeats"] for r in board.scores()} == {"ours": 1, "guest": 2, "late": 1}


def test_the_newest_submission_counts_in_whatever_order_they_come(board, api, configure):
    submitter = clone_of(board)
    old = submit(submitter, api, "--repeats", 2, file="inbox/z.jsonl")
    api.models["guest"] = lambda call: adds(call) if number_of(call) < 3 else "Answer: -1"
    new = submit(submitter, api, "--again", "--repeats", 1, file="inbox/a.jsonl")
    board("import", old)
    assert "Replaced sums, guest: 30.0" in board("import", new).stdout
    before = rows_of(board)
    assert "Left out" in board("import", old).stdout
    board("import", old.parent)
    assert rows_of(board) == before
    assert (board.score()["score"], board.score()["repeats"]) == (30, 1)


def test_an_exclusion_and_a_correction_reach_it(board, configure, file):
    board("run")
    board("import", file)
    corrections = {"q0": {"answer": "-1", "reason": "A trick question."}}
    configure(exclude={"q3": "Unclear.", "q6": "Unclear."}, corrections=corrections)
    board("run")
    guest = board.score("-m", "guest")
    assert (guest["score"], guest["origin"], guest["unranked_reason"]) == (87.5, "submitted", None)
    assert "Unchanged: sums, guest: 87.5" in board("import", file).stdout
    configure(exclude={"q3": "Unclear."})
    board("run", "-m", "ours")
    assert "Graded again sums, guest: 66.7" in board("import", file).stdout


def test_the_boards_judge_grades_it_once_and_within_a_limit(board, api, judged):
    judged("lenient")
    file = submit(clone_of(board), api)
    judged("strict")
    said = board("import", file, "--max-cost", 1, status=2).stderr
    assert "no price is set" in said and "-set" not in said
    judged("strict", price={"input": 1000, "output": 1000})
    assert "--max-cost" in board("import", file, "--max-cost", 0.001, status=1).stdout
    assert api.calls_to("strict") == [] and not board.score()["complete"]
    assert "4 new replies" in board("import", file).stdout
    assert board.score()["score"] == 75
    board("import", file)
    assert len(api.calls_to("strict")) == 4
    judged("lenient")
    assert "Graded again facts, guest: 100.0" in board("import", file).stdout


def test_a_dry_run_needs_no_key_or_judge_and_writes_nothing(board, api, judged):
    file = submit(clone_of(board), api)
    judged("strict", api_key_env="UNSET_API_KEY")
    api.calls.clear()
    before = sorted(board.path.rglob("*"))
    assert "Would import facts, guest: 4 answers" in board("import", "--dry-run", file).stdout
    assert "not a submission" in board("import", "--dry-run", file, "facts.jsonl", status=1).stderr
    assert sorted(board.path.rglob("*")) == before and api.calls == []
    assert "UNSET_API_KEY" in board("import", file, status=2).stderr


def test_episodes_are_played_again_here(board, api):
    def halves(call):
        """It gives up on the upper half."""
        said = [message["content"] for message in call.body["messages"][2::2]]
        return "4" if not said else "2" if len(said) == 1 else "1" if "lower" in said[1] else "3"

    api.models["guest"] = halves
    board.configure(benchmarks={"starter-guess": {}})
    file = submit(clone_of(board), api)
    header, answers = read_lines(file)
    assert [turn["text"] for turn in answers[0]["turns"]] == ["4", "2", "1"]
    board("import", file)
    assert board.score()["score"] == pytest.approx(400 / 7)

    # Each names the secret at once, though all seven games open with the same words.
    knowing = [a | {"turns": [a["turns"][0] | {"text": a["id"]}]} for a in answers]
    said = board("import", write_lines(file, header, knowing), "-m", "seer", status=1).stderr
    assert "no reply for a turn" in said and not board.score("-m", "seer")["complete"]
    answers[0]["turns"][0]["text"] = "5"
    said = board("import", write_lines(file, header, answers[:]), "-m", "edited", status=1).stderr
    assert "another conversation" in said and not board.score("-m", "edited")["complete"]
    header["benchmarks"]["starter-guess"]["environment"] = "0" * 32
    assert "other rules" in refusal(board, write_lines(file, header, answers))


def test_its_details_stay_text_and_a_private_models_name_keeps_it_off_the_site(
    board, api, configure, file
):
    configure(models={"next": api.entry(model="acme/heron-v7", private=True, evaluate=False)})
    header, answers = read_lines(file)
    header["model"] |= {
        "organization": "<script>alert(1)</script>",
        "settings": {"body": {"a": [None]}},
    }
    board("import", write_lines(file, header, answers))
    header["model"] |= {"id": "leaked", "name": "acme/heron-v7"}
    assert "private" in board("import", write_lines(file, header, answers)).stdout
    board("build")
    site = board.path / "site/public"
    (page,) = board.built("models/*/index.html")
    assert page.parent.name == "guest" and "<dd>&lt;script&gt;" in page.read_text()
    assert "&lt;script&gt;alert(1)" in page.read_text() and "<script>alert" not in page.read_text()
    assert not [f for f in board.files_containing("leaked") if f.is_relative_to(site)]


def test_an_import_is_undone_and_made_again(board, api, configure):
    submitter = clone_of(board)
    old = submit(submitter, api, file="old.jsonl")
    api.models["guest"] = adds
    new = submit(submitter, api, "--again", file="new.jsonl")
    board("run")
    for file in (old, new, new):
        board("import", file)
    history = json.loads(board("history", "--format", "json").stdout)
    assert [entry["kind"] for entry in history] == ["run", "import", "import"]
    board("undo", history[2]["id"])
    assert board.score("-m", "guest")["score"] == 60
    board("undo", history[1]["id"])
    assert board.score()["model"] == "ours"
    assert "Imported sums, guest: 100.0" in board("import", new).stdout


def test_a_submission_and_a_table_are_imported_together(board, file):
    board.write("paper.csv", "model,score,benchmark,source\nfamous,71,sums,A paper\n")
    board("import", file, "paper.csv")
    assert {r["model"]: r["origin"] for r in board.scores()} == {
        "guest": "submitted",
        "famous": "reported",
    }


def test_a_renamed_judge_or_submitted_model_costs_nothing(board, api, judged):
    file = submit(clone_of(board), api)
    board("run")
    board("import", file)
    models = {
        "ours": api.entry(),
        "referee": api.entry(model="strict", formerly=["strict"], evaluate=False),
        "visitor": {"formerly": ["guest"], "evaluate": False},
    }
    board.configure(models=models, judge={"model": "referee"}, benchmarks={"facts": FACTS})
    api.calls.clear()
    assert "facts, visitor: 75.0" in board("import", file).stdout
    assert api.calls == [] and [r["unranked_reason"] for r in board.scores()] == [None, None]


@pytest.mark.parametrize("path", ["missing", "empty"])
def test_a_cost_limit_does_not_hide_that_there_is_nothing_to_import(board, path):
    (board.path / "empty").mkdir()
    said = board("import", path, "--max-cost", 5, status=2).stderr
    assert path in said and said == board("import", path, status=2).stderr


def test_a_backup_that_is_restored_by_merge_keeps_its_submissions_public(board, file):
    board("run")
    board("import", file)
    (board.path / "results.db").rename(board.path / "backup.db")
    board("merge", "backup.db")
    assert "New models: guest, ours" in board("build").stderr
