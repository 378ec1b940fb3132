"""Each slip gets one message with its cause and remedy, before money is spent."""

import socket

import pytest
from aiohttp import web

from evalsite.config.loading import load_config
from evalsite.errors import EvalsiteError
from tests.support.api import adds, error

KEY = "sk-canary/1+"


def only_error(done, *expected):
    assert done.stderr.count("Error:") == 1, done.stderr
    for words in expected:
        assert words in done.stderr


@pytest.fixture
def closed_port():
    # Bound but not listening, so that nothing else can take it.
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}/v1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[models.a]\nbase_ur = 'x'",
            "[models.a]: unknown key 'base_ur'. Did you mean 'base_url'?",
        ),
        ("[models.a]\norganisation = 'x'", "Did you mean 'organization'?"),
        ("[models.a]\nsampling = { temprature = 1 }", "Did you mean 'temperature'?"),
        ("[models.a]\ntemperature = 1", "sampling = { temperature = ... }"),
        ("[modles.a]", "Did you mean 'models'?"),
        ("[site]\ntitel = 'x'", "Did you mean 'title'?"),
        ("[dimensions.code]\nwieght = 1", "Did you mean 'weight'?"),
        ("[models.gpt-5.5]\nrunner = 'openai'", '[models."gpt-5.5"]'),
        ("[models.a]\nrunner = 'vlm'", "Did you mean 'vllm'?"),
        ("[models.a]\nrunner = 'vllm'\nbase_url = 'x'", "choose the runner openai"),
        ("[models.a]\nrunner = 'replay'", "the key 'file' is missing"),
        ("[models.a]\nconcurrency = 0", "concurrency must be greater than 0"),
        ("[models.a]\nsampling = { temperature = nan }", "sampling.temperature must be"),
        ("[models.a]\nbase_url = 'localhost:8000'", "such as http://localhost:8000/v1"),
        (f"[models.a]\nbase_url = 'http://me:{KEY}@localhost/v1'", "must not hold a password"),
        (f"[models.a]\napi_key = '{KEY}'", "api_key_env"),
        (f"[models.a]\napi_key_env = '{KEY}'", "not the key itself"),
        ("[judge]\nmodel = 'gradr'\n[models.grader]", "Did you mean 'grader'?"),
        ("[benchmarks.simplqa]", "Did you mean 'simpleqa'?"),
        ("[benchmarks.simpleqa]\n[benchmarks.simple_qa]", "listed twice"),
        ("[benchmarks.simpleqa]\nkind = 'exact'\nfile = 'x'", "name of a built-in"),
        ("[benchmarks.x]\nkind = 'numbers'\nfile = 'x'", "Did you mean 'number'?"),
        ("[benchmarks.x]\nkind = 'choice'\nfile = 'x'\ntemplate = '{question}'", "{options}"),
        ("[benchmarks.simpleqa]\ndimension = 'semantic'", "Did you mean 'semantics'?"),
        ("[site]\ntitle = Board", "line 2"),
        ("models = 3", "must be a table"),
    ],
)
def test_a_bad_configuration_is_explained(board, text, expected):
    board.write("evalsite.toml", text)
    with pytest.raises(EvalsiteError) as raised:
        load_config(board.path)
    assert expected in str(raised.value)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_saved_by_notepad_is_read(board, encoding):
    board.write("evalsite.toml", '[site]\r\ntitle = "榜单"\r\n'.encode(encoding))
    assert load_config(board.path).site.title == "榜单"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "-m", "alpah"], "Did you mean 'alpha'?"),
        (["run", "-b", "summs"], "Did you mean 'sums'?"),
        (["run", "--api-url", "http://127.0.0.1:1"], "Name it with -m"),
        (["run", "-m", "alpha", "--set", "retrys=1"], "Did you mean 'retries'?"),
        (["run", "-m", "alpha", "--set", "private=true"], "Put it in the model's entry"),
        (["run", "-m", "alpha", "--set", "timeout=inf"], "finite number"),
        (["scores"], "evalsite run"),
        (["build"], "evalsite run"),
        (["publish"], "evalsite build"),
        (["-C", "nowhere", "scores"], "not a folder"),
    ],
    ids=str,
)
def test_bad_usage_exits_with_2_and_leaves_nothing_behind(sums_board, api, arguments, expected):
    board = sums_board(alpha=adds)
    only_error(board(*arguments, status=2), expected)
    assert api.calls == []
    assert not (board.path / "results.db").exists()


def test_a_missing_key_stops_every_model_before_any_request(sums_board, api):
    board = sums_board(a=adds, b=adds)
    board.configure(
        models={"a": api.entry(), "b": api.entry(api_key_env="B_API_KEY")},
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
    )
    only_error(board("run", status=2), "b: ", "export B_API_KEY=")
    assert api.calls == []


def test_a_model_that_the_server_does_not_list_is_not_asked(sums_board, api):
    board = sums_board(alpha=adds, model={"model": "alpah"})
    only_error(board("run", status=2), "does not list the model 'alpah'", "alpha", "check_model")
    assert api.calls == []


def test_an_unlisted_alias_can_be_allowed(sums_board, api):
    api.listing = lambda: web.json_response({"data": [{"id": "other"}]})
    board = sums_board(a=adds, model={"check_model": False})
    board("run")
    assert board.score()["score"] == 100


@pytest.mark.parametrize("status", [404, 403, 500, 200])
def test_a_server_without_a_model_list_is_no_error(sums_board, api, status):
    api.listing = lambda: web.Response(status=status, text="Not here")
    assert "Warning" not in sums_board(a=adds)("run").stderr
    assert len(api.calls) == 10


def test_without_a_list_an_unknown_model_ends_at_its_first_requests(sums_board, api):
    api.listing = lambda: web.Response(status=404)
    board = sums_board(50, a=adds, model={"model": "nope", "concurrency": 3})
    only_error(board("run", status=1), "nope does not exist", "Check the model's name")
    assert len(api.calls) <= 3


def test_an_unreachable_server(sums_board, closed_port):
    board = sums_board(a=adds, b=adds, model={"base_url": closed_port})
    only_error(board("run", status=2), f"a, b: cannot reach {closed_port}", "Start the server")


def test_an_unreachable_judge_is_found_before_the_candidate_is_asked(board, api, closed_port):
    api.models["a"] = lambda call: "Oslo"
    board.write("q.csv", "question,answer\nCapital of Norway?,Oslo\n")
    board.configure(
        models={"a": api.entry(), "grader": {"base_url": closed_port, "evaluate": False}},
        judge={"model": "grader"},
        benchmarks={"q": {"kind": "factual", "file": "q.csv"}},
    )
    only_error(board("run", status=2), "grader: cannot reach")
    assert api.calls == []


def test_a_server_that_goes_away_stops_its_model(sums_board, api):
    board = sums_board(2000, a=adds, model={"concurrency": 4})
    api.delay = 0.01
    process = board.start("run")
    api.wait_for_replies(20)
    api.close()
    _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr.count("cannot reach")) == (1, 1)
    assert board.score()["counts"]["pending"] > 1000


def test_a_refused_key_is_found_by_the_model_list_and_not_repeated(sums_board, api):
    api.listing = lambda: error(401, f"Incorrect API key provided: {KEY}")
    board = sums_board(a=adds, model={"api_key_env": "A_API_KEY"})
    board.env["A_API_KEY"] = KEY
    done = board("run", status=2)
    only_error(done, "HTTP 401", "Check the key")
    assert KEY not in done.stderr
    assert api.calls == []


def test_no_key_reaches_the_database_the_output_or_the_site(sums_board, api):
    def echoes(call):
        sent = call.headers["Authorization"] + " url-canary"
        if "is 4 " in call.prompt:
            escaped = sent.replace("/", "\\/").replace("+", "\\u002B")
            return web.Response(status=400, text=f'{{"error": {{"message": "{escaped}"}}}}')
        return (
            error(500, f"Failed for {sent}") if "is 3 " in call.prompt else f"{sent} {adds(call)}"
        )

    address = f"{api.url}?token=url-canary"
    board = sums_board(a=echoes, model={"api_key_env": "A_API_KEY", "base_url": address})
    board.env["A_API_KEY"] = KEY
    outputs = [board("run", status=1), board("build"), board("answers"), board("doctor")]
    assert api.calls[0].headers["Authorization"] == f"Bearer {KEY}"
    for secret in (KEY, "url-canary"):
        assert not any(secret in done.stdout + done.stderr for done in outputs)
        assert set(board.files_containing(secret)) <= {board.path / "evalsite.toml"}


def test_openais_key_goes_to_no_other_host(sums_board, api):
    board = sums_board(1, a=adds)
    board.env["OPENAI_API_KEY"] = KEY
    board("run")
    assert "Authorization" not in api.calls[0].headers


def test_a_wrong_hash_names_the_file_and_the_remedy(board, api):
    api.models["a"] = adds
    file = board.write("data/simpleqa/simple_qa_test_set.csv", "metadata,problem,answer\n")
    board.env["EVALSITE_DATA"] = str(board.path / "data")
    done = board("run", "-m", "a", "--api-url", api.url, "-b", "simpleqa", status=2)
    only_error(done, str(file), "hash", "Replace it with https://")
    assert api.calls == []
