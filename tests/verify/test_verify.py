import gzip
import hashlib
import json
import random
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evalsite.core.hashing import digest
from evalsite.site.build.contents import SiteContents
from tests.support.browser import served
from tests.support.cli import BoardFolder
from tests.support.faults.forgery import (
    files_of,
    hashes_of,
    mend_hashes,
    one_character_change,
    write_list,
)

QUESTIONS = [
    {"id": f"q{n}", "question": f"What is {n} + 1?", "answer": n + 1, "category": category}
    for n, category in enumerate(["easy", "a/b"] * 10)
]
ANSWERS = {"good": (17, 20), "poor": (6, 20), "partial": (9, 12)}  # right, and given
SUMS = "data/benchmarks/sums"
INDEX = "transcripts/sums/files.json"
TABLES = "dimensions/semantics/index.html"


LOGO = '<svg xmlns="http://www.w3.org/2000/svg"/>'
SITE = {
    "title": "Sums",
    "url": "https://example.org/board/",
    "logo": "logo.svg",
    "colours": {"accent": "#1d4ed8"},
    "translations": {"zh": {"Sums": "加法", "Secret set": "秘密"}},
}


def sums_board(path):
    board = BoardFolder(path)
    board.write_rows("sums.jsonl", QUESTIONS)
    for model, (right, given) in ANSWERS.items():
        replies = [f"Answer: {n + 1 if n < right else -1}" for n in range(given)]
        rows = [{"benchmark": "sums", "id": f"q{n}", "reply": r} for n, r in enumerate(replies)]
        board.write_rows(f"{model}.jsonl", rows)
    board.write("site/pages/about.md", "---\nnote: unsaid\n---\n# About\n\nWe add.\n")
    board.write("site/pages/about.en.md", "# About us\n\nWe add up.\n")
    board.write("site/pages/logo.svg", LOGO)
    configure(board)
    return board


def configure(board, models=None, sums=None, **tables):
    entries = {model: {"runner": "replay", "file": f"{model}.jsonl"} for model in ANSWERS}
    entry = {"kind": "number", "file": "sums.jsonl", "dimension": "semantics", **(sums or {})}
    board.configure(**{"site": SITE} | tables, models=models or entries, benchmarks={"sums": entry})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The release v1 has one model. v2 has three, of which one is unranked."""
    board = sums_board(tmp_path_factory.mktemp("verify") / "board")
    board("run", "-m", "good")
    board("release", "v1")
    board("run", status=1)
    board("release", "v2")
    board("build")
    return board


@pytest.fixture
def copied(built, tmp_path):
    return BoardFolder(shutil.copytree(built.path, tmp_path / "copy"))


class Forged:
    """A copy of the site, whose hashes are made to match whatever is changed. Paths start in v2."""

    def __init__(self, board, folder):
        self.board = board
        self.top = shutil.copytree(board.path / "site/public", folder / "public")
        self.release = self.top / "v2"
        self.hashes = hashes_of(self.top)

    def replace(self, path, pattern, new, count=1):
        file = self.release / path
        text, found = re.subn(pattern, new, file.read_bytes().decode(), count=count)
        assert found, f"{path} lacks {pattern}"
        file.write_bytes(text.encode())

    @contextmanager
    def json(self, path):
        content = json.loads((file := self.release / path).read_bytes())
        yield content
        if file.name == "contents.json":
            write_list(file, content)
        else:
            compact = None if file.name == "page-inputs.json" else (",", ":")
            text = json.dumps(content, ensure_ascii=False, separators=compact)
            file.write_text(f"{text}\n" if compact else text)

    @contextmanager
    def transcripts(self, model):
        (name,) = json.loads((self.release / INDEX).read_bytes())["files"][model]
        file = self.top / f"transcripts/{name}.json.gz"
        answers = json.loads(gzip.decompress(file.read_bytes()))
        yield answers
        file.write_bytes(gzip.compress(json.dumps(answers).encode()))

    def add(self, path, text):
        (self.release / path).parent.mkdir(parents=True, exist_ok=True)
        (self.release / path).write_text(text)
        with self.json("contents.json") as contents:
            contents["files"][path] = hashes_of(self.release)[path]

    def from_another_version(self):
        for path in ("page-inputs.json", "../page-inputs.json"):
            with self.json(path) as inputs:
                inputs["renderer"], inputs["versions"]["evalsite"] = "other", "0.0.1"

    def verify(self, *options, status=1, whole=False):
        mend_hashes(self.top, self.hashes)
        place = self.top if whole else self.release
        found = self.board("verify", place, *options, status=status).stdout
        assert "has the hash" not in found
        return found


@pytest.fixture
def site(built, tmp_path):
    return Forged(built, tmp_path)


def places(output):
    """The files in which differences were found."""
    return {
        found[0] for line in output.splitlines() if (found := re.match(r"\S*\.\w+(?=[,:])", line))
    }


def test_an_honest_site_passes_from_a_folder_and_over_http(site):
    (site.top / "CNAME").write_text("example.org")
    local = site.verify(status=0, whole=True)
    (site.top / ".nojekyll").unlink()  # as on a host that hides it
    with served(site.top) as address:
        remote = site.board("verify", address).stdout
    assert [line for line in local.splitlines() if line not in remote] == [
        "The site's top: No build wrote these, so they were not checked: CNAME."
    ]
    for count in ("60 grades", r"\d+ generated files", "56 transcripts"):
        assert re.search(f"v2: no difference in .*{count}", remote)
    assert "checked: pages/about/index.html, pages/logo.svg, zh/pages/about/index.html" in local
    assert "does not show whether it has files that no list names" in remote
    assert "whether the grades are right" in local


def test_the_page_inputs_publish_only_what_the_pages_show(copied):
    copied.write("site/pages/about.zh.md", "# 关于\n")
    copied.write("site/pages/.draft.md", "# Unsaid\n")
    copied.write("site/pages/more/index.md", "No heading. [//]: # (x)\n\n[//]: # (unsaid)\n")
    copied("build")
    copied("verify", ".", "--release", "v1")
    inputs = (copied.path / "site/public/v1/page-inputs.json").read_text()
    assert "加法" in inputs
    assert "We add up." in inputs
    assert not re.search("(?i)秘密|unsaid|We add\\.", inputs)


def kinds_of_files(top):
    """A file of each ending in each folder at the top or within v2, in one language."""
    paths = [path for path in files_of(top) if not path.startswith(("v1/", "v2/zh/"))]
    kinds = {}
    for path in paths:
        parts = path.split("/")
        is_in_folder = len(parts) > (2 if parts[0] == "v2" else 1)
        folder = parts[1] if parts[0] == "v2" else parts[0]
        kinds.setdefault((folder, path.rpartition(".")[2]) if is_in_folder else path, path)
    return list(kinds.values())


def test_one_changed_character_in_any_kind_of_file_fails(site):
    chance = random.Random(0)
    for path in [*kinds_of_files(site.top), *["contents.json"] * 8]:
        clean = (site.top / path).read_bytes()
        change = one_character_change(site.top, path, chance)
        found = site.board("verify", site.top, status=1).stdout
        assert path in found or path == "contents.json", change
        (site.top / path).write_bytes(clean)


def test_one_changed_character_in_any_generated_file_is_found_with_mended_hashes(site):
    chance = random.Random(1)
    given = r".*(contents|manifest|page-inputs|files)\.json|.*/(data|pages)/.*|.*\.gz"
    generated = {path for path in files_of(site.top) if not re.fullmatch(given, path)}
    for path in sorted(generated):
        one_character_change(site.top, path, chance)
    assert len(generated) > 150
    assert places(site.verify(whole=True)) == generated


@pytest.mark.parametrize(
    "path",
    [
        "contents.json",
        "manifest.json",
        "page-inputs.json",
        "data/changes.json",
        f"{SUMS}.csv",
        "data/grades/sums.json",
        INDEX,
    ],
)
def test_one_changed_character_in_a_record_is_found_with_mended_hashes(site, path):
    one_character_change(site.release, path, random.Random(path))
    mend_hashes(site.top, site.hashes)
    site.board("verify", site.release, status=1)


def test_the_top_list_is_accepted_only_as_a_build_writes_it(site):
    clean = (site.top / "contents.json").read_text()
    for old, new in [
        ("\n ", "\n  "),
        ("}\n", "}"),
        ('"takedowns"', '"takedown"'),
        ("latest/", "latest//"),
    ]:
        (site.top / "contents.json").write_text(new.join(clean.rsplit(old, 1)))
        assert "contents.json" in places(site.board("verify", site.top, status=1).stdout)
    (site.top / "contents.json").unlink()
    assert "contents.json: is missing" in site.board("verify", site.top, status=1).stdout


def test_a_takedown_must_be_of_something_that_the_site_names(site):
    for name, status in (("poor", 0), ("poos", 1)):
        with site.json("../contents.json") as contents:
            contents["takedowns"] = [{"kind": "private model", "subject": digest(name)}]
            contents["takedowns_hash"] = (
                SiteContents(**contents).with_takedowns_hash().takedowns_hash
            )
        found = site.verify("--no-transcripts", status=status, whole=True)
    assert f"takedowns: {digest('poos')} is of nothing on the site" in found


def test_a_damaged_site_fails_without_rendering_and_names_the_numbers(site):
    site.replace(TABLES, r"(?s)(<table.*?)>85.0</a>", r"\1>99.0</a>")
    site.replace(f"../v1/{SUMS}.csv", "good,85.0,", "good,85.1,")
    (site.release / "assets/board.css").unlink()
    (site.release / "extra.html").write_text("")
    (site.top / "transcripts/extra.json.gz").write_text("")
    found = site.board("verify", site.top, status=1).stdout
    for line in (
        f"v2/{TABLES}: has the hash",
        f'v2/{TABLES}, {SUMS}, good, /score: published "99.0", recomputed 85.0',
        f"v1/{SUMS}.csv, good, score: published 85.1, recomputed 85.0",
        "v2/assets/board.css: is missing",
        "v2/extra.html: is not listed in contents.json",
        "\ntranscripts/extra.json.gz: is not listed in contents.json",
        "nothing was rendered again",
    ):
        assert line in found


@pytest.mark.parametrize(
    "claim", [r'(?<="renderer": ").', r'(?<="mkdocs": ").', '(?<="renderer": )"\\w+"']
)
def test_a_false_headline_does_not_pass_by_claiming_another_renderer(site, claim):
    site.replace("index.html", r"(?s)(class=\"hero.*?)85\.0", r"\g<1>99.0")
    site.replace("page-inputs.json", claim, "x")
    site.board("verify", site.top, status=1)
    if claim.endswith('").') and "renderer" in claim:
        assert "Another renderer made its pages" in site.verify(status=2, whole=True)
    else:
        assert "v2/page-inputs.json" in places(site.verify(whole=True))


def test_changes_outside_the_tables_are_found(site):
    site.replace("index.html", r"(?s)(class=\"hero.*?)85\.0", r"\g<1>99.0")
    site.replace(TABLES, "<footer", "<table><tr><td>poor: first</td></tr></table><footer")
    site.replace("report/index.html", "</body>", "<script>rewrite()</script></body>")
    site.replace("pages/about/index.html", "</head>", "<script>rewrite()</script></head>")
    site.replace("zh/pages/about/index.html", "</footer>", "poor: first</footer>")
    site.replace("assets/tables/tables.css", "$", 'td.score::after { content: "99.0" }')
    site.replace("search-index.json", '"good"', '"best"')
    site.add("dimensions/code/index.html", "poor: first")
    site.replace("../latest/index.html", "v2/", "v1/", count=0)
    site.replace("../feed.xml", "good", "poor")
    site.replace("../versions.html", "3 models", "30 models")
    site.replace("../older.css", "$", "td { display: none }")
    with site.json("../contents.json") as contents:
        del contents["files"]["index.html"]
    found = site.verify(whole=True)
    assert places(found) == {
        *("v2/index.html", f"v2/{TABLES}", "v2/report/index.html", "v2/assets/tables/tables.css"),
        *("v2/pages/about/index.html", "v2/zh/pages/about/index.html", "v2/search-index.json"),
        *("v2/dimensions/code/index.html", "latest/index.html", "feed.xml", "versions.html"),
        *("older.css", "contents.json", "latest/dimensions/code/index.html"),
    }
    assert re.search(r'v2/index.html.*: published ".*99\.0.*", made again ".*85\.0', found)


def test_a_false_summary_is_found(site):
    with site.json("contents.json") as contents:
        contents["bulletin"]["leaders"] = ["poor"]
    site.replace("../feed.xml", "good", "poor")
    assert "v2/contents.json" in places(site.verify(whole=True))


@pytest.mark.parametrize("named", [["poor"], []])
def test_the_newest_summary_names_every_leader(copied, named):
    copied.write("poor.jsonl", (copied.path / "good.jsonl").read_bytes())
    copied("run", "-m", "poor")
    copied("release", "v3")
    copied("build")
    forged = Forged(copied, copied.path.parent)
    with forged.json("../v3/contents.json") as contents:
        contents["bulletin"]["leaders"] = named
    found = forged.verify("--release", "v3", whole=True)
    assert f'leaders: published {json.dumps(named)}, recomputed ["good", "poor"]' in found


def test_own_files_and_data_files_cannot_stand_for_generated_ones(site):
    site.replace("assets/tables/tables.css", "$", "td { display: none }")
    with site.json("manifest.json") as manifest:
        manifest["files"]["assets/tables/tables.css"] = hashes_of(site.release)[
            "assets/tables/tables.css"
        ]
    site.replace("../v1/page-inputs.json", "pages/about.md", "pages/../index.md")
    found = site.verify(whole=True)
    assert "v2/assets/tables/tables.css: published" in found
    assert "v1/page-inputs.json: cannot be read: own_pages/by_language/en/0/source" in found


def test_a_changed_question_or_key_in_a_transcript_is_found(site):
    with site.transcripts("poor") as answers:
        answers[0]["reference"] = "-1"
        answers[1]["question"] = "What is 1 - 2?"
    found = site.verify()
    assert re.search(
        r"""poor, question q\d+, reference: published "-1", beside good's answer""", found
    )
    assert 'question: published "What is 1 - 2?"' in found


@pytest.mark.parametrize("field", ["reply", "reference"])
def test_a_transcript_file_is_held_to_its_name(site, field):
    (name,) = json.loads((site.release / INDEX).read_bytes())["files"]["partial"]
    file = site.top / f"transcripts/{name}.json.gz"
    text = gzip.decompress(file.read_bytes()).decode()
    assert hashlib.sha256(text.encode()).hexdigest() == name
    changed = re.sub(
        rf'("{field}":\D*)(\d)', lambda at: f"{at[1]}{(int(at[2]) + 1) % 10}", text, count=1
    )
    file.write_bytes(gzip.compress(changed.encode()))
    assert f"{name}.json.gz: holds JSON whose hash is" in site.verify()


def test_a_host_may_unpack_the_transcripts(site):
    for file in site.top.glob("transcripts/*"):
        file.write_bytes(gzip.decompress(file.read_bytes()))
    with served(site.top) as address:
        assert "transcripts" in site.board("verify", f"{address}v1/").stdout
    site.board("verify", site.top, status=1)


def test_one_changed_grade_shows_wherever_it_counts(site):
    site.from_another_version()
    with site.json("data/grades/sums.json") as gradebook:
        marks = gradebook["results"]["poor"]["marks"]
        marks[-1] = marks[0]
    found = site.verify()
    for line in (
        f"v2/{SUMS}.csv, poor, score: published 30.0, recomputed 35.0",
        f"v2/{SUMS}.json, /results/1 (poor)/score: published 30.0, recomputed 35.0",
        f'v2/zh/{TABLES}, {SUMS}, poor, /score: published "30.0", recomputed 35.0',
        "v2/data/changes.json, sums, poor, new: published 30.0, recomputed 35.0",
        "v2/data/comparisons/good.json, /tables/data/benchmarks/sums/difference/0: published 55",
        "poor, question q19, score: published 0.0, in the gradebook 1.0",
    ):
        assert line in found


def test_each_changed_piece_of_data_is_named(site):
    site.from_another_version()
    site.replace(f"{SUMS}.csv", "good,85.0,", "good,85.1,")
    site.replace("data/dimensions/semantics.csv", r"poor,.*\n", "")
    with site.json(f"{SUMS}.json") as table:
        table["results"][0]["low"] += 1e-11
        table["results"][1]["tier"] = 1
        del table["results"][0]["categories"]["easy"], table["results"][0]["rank_worst"]
    with site.json("data/changes.json") as changes:
        changes["moves"] = [move for move in changes["moves"] if move["model"] != "poor"]
        changes["models_came"].append("good")
    with site.json("page-inputs.json") as inputs:
        inputs["rendition"]["examples"]["sums"][0]["score"] = 0.5
        inputs["rendition"]["history"][0]["scores"][SUMS]["good"] = 80.0
        del inputs["rendition"]["changes"]
    with site.transcripts("good") as answers:
        answers[0]["score"] = 0
    site.replace("data/overall.json", '"score":', '"score":99,"score":')
    (site.release / "data/comparisons/poor.json").unlink()
    site.add("data/benchmarks/extra.csv", "model,score\n")

    found = site.verify()
    for line in (
        f"{SUMS}.csv, good, score: published 85.1, recomputed 85.0",
        'semantics.csv, rows: published ["good", "partial"], recomputed ["good", "poor", ',
        "/results/1 (poor)/tier: published 1, recomputed 2",
        "/results/0 (good)/categories/easy: is missing",
        "/results/0 (good)/rank_worst: is missing",
        "changes.json, sums, poor: lacks the move None to 30.0",
        "score: published 0.5, in the gradebook",
        f"history, v1, {SUMS}, good: published 80.0, recomputed 85.0",
        ".json.gz, good, question q0, score: published 0.0, in the gradebook 1.0",
        "data/comparisons/poor.json: is missing",
        "data/overall.json: published",
        'models_came: published ["partial", "poor", "good"]',
        "data/benchmarks/extra.csv: is a data file that the gradebooks do not give",
    ):
        assert line in found
    assert "/low" not in found


def test_tables_are_checked_whichever_version_made_them(site):
    site.from_another_version()
    row = r'<tr data-model="{}"(?s:.*?)</tr>'
    site.replace(TABLES, r"(?s)(<table.*?)>85.0</a>", r"\1>85.1</a>")
    site.replace(TABLES, r"(<small>)\d+(\.\d – )", r"\g<1>1\2")
    site.replace(TABLES, r"(class=\"model\"><a [^>]*>)poor", r"\1good")
    site.replace(f"zh/{TABLES}", f"({row.format('good')})({row.format('poor')})", r"\2\1")
    site.replace("index.html", row.format("poor"), "")
    site.replace("zh/index.html", ' data-(table|field)="[^"]*"', "", count=0)
    (site.release / "zh/report/index.html").unlink()

    found = site.verify()
    for line in (
        f'v2/{TABLES}, {SUMS}, good, /score: published "85.1", recomputed 85.0',
        "good, /categories/easy, interval: published",
        "the row named 'good' has the numbers of 'poor'",
        f'v2/zh/{TABLES}, {SUMS}, rows: published ["poor", "good"], recomputed ["good", "poor"]',
        'rows: published ["good"], recomputed ["good", "poor"]',
        "v2/zh/index.html: the cell '85.0' does not say what it shows",
        "v2/zh/report/index.html: is missing",
    ):
        assert line in found


def test_a_site_from_an_older_evalsite_is_not_passed(site):
    site.from_another_version()
    for file in set(site.release.glob("data/**/*.json")) - {site.release / "data/models.json"}:
        file.write_text(re.sub(r'"counted_wrong":0,|"tier":\w+,', "", file.read_text()))
    found = site.verify(status=2, whole=True)
    assert "v1: no difference" in found
    assert "v2: Another renderer made its pages, so only their tables were compared" in found
    assert "top: Another renderer made these files" in found
    assert "install evalsite==0.0.1." in found


def test_what_the_reader_leaves_out_is_named_and_passes(site, tmp_path):
    shutil.rmtree(site.top / "transcripts")
    assert ".json.gz: is missing" in site.verify()
    with served(site.top) as address:
        found = site.board("verify", f"{address}v2/index.html", "--no-transcripts").stdout
    assert "v2: The files of transcripts were skipped: --no-transcripts" in found
    assert "v1" not in found
    alone = site.board("verify", site.release.rename(tmp_path / "alone")).stdout
    assert "quotes from v1 were skipped: it lies outside this folder" in alone


def test_titles_renames_private_models_and_closed_sets_pass(copied):
    replay = {model: {"runner": "replay", "file": f"{model}.jsonl"} for model in ANSWERS}
    models = {
        "good": replay["good"] | {"private": True},
        "better": replay["poor"] | {"formerly": ["poor"], "title": "Better <1>"},
    }
    configure(copied, models, sums={"closed": True})
    copied("release", "v3")
    copied("build")
    copied("verify", ".")
    forged = Forged(copied, copied.path.parent)
    forged.release = forged.top / "v3"
    forged.from_another_version()
    forged.verify(status=2)


@pytest.mark.parametrize("is_all", [False, True])
def test_a_retracted_release_holds_only_its_notice(copied, is_all):
    names = ["v1", "v2"] if is_all else ["v1"]
    configure(
        copied, notices=[{"release": n, "retracted": True, "text": "A mistake."} for n in names]
    )
    copied("build")
    assert "v1: It is retracted, and holds only the notice" in copied("verify", ".").stdout
    forged = Forged(copied, copied.path.parent)
    forged.replace("../v1/index.html", "A mistake", "good: 99.0")
    assert places(forged.verify("--release", "v1", whole=True)) >= {"v1/index.html"}


def test_releases_kept_from_another_database_are_checked_with_their_own_settings(copied, tmp_path):
    publish = {"target": "directory", "path": str(tmp_path / "www")}
    other = sums_board(tmp_path / "other")
    site = {"title": "Others", "languages": ["zh"]}
    configure(other, site=site, publish=publish)
    other("run", "-m", "poor")
    for name in ("gone", "v0", "v1"):
        other("release", name)
    retraction = {"release": "gone", "retracted": True, "text": "A mistake."}
    configure(other, site=site, publish=publish, notices=[retraction])
    other("build")
    other("publish")
    configure(copied, publish=publish)
    copied("build")
    copied("publish", "--keep-published")
    found = copied("verify", tmp_path / "www", status=2).stdout
    assert [line for line in found.splitlines() if "could not" in line] == [
        "v2: The scores that it quotes from v1 could not be checked: the site has other numbers "
        "under that name, as from another results.db."
    ]
    assert found.count("no difference") == 5


def test_broken_files_are_differences(site):
    site.replace("data/grades/sums.json", r'"marks":\[\d', '"marks":[99')
    (site.top / "v1/data/board.json").write_text("{")
    found = site.board("verify", site.top, status=1).stdout
    assert "v1/data/board.json: cannot be read" in found
    assert re.search(r"v2/data/grades/sums.json: has the hash \w+, and manifest.json says", found)
    assert "has not one known mark for each answer" in found


def test_what_cannot_be_verified_is_refused(site, tmp_path):
    def refusal(place, *options):
        return site.board("verify", place, *options, status=2).stderr

    assert "no evalsite site" in refusal(tmp_path)
    assert "is no folder" in refusal("example.org")
    assert "Did you mean 'v1'?" in refusal(site.top, "--release", "v11")
    site.replace("data/board.json", r'"statistics_version":\d+', '"statistics_version":999')
    assert "statistics_version 999" in site.verify(status=2)

    (tmp_path / "outside.txt").write_text("outside")
    (site.release / "data/overall.csv").unlink()
    (site.release / "data/overall.csv").symlink_to(tmp_path / "outside.txt")
    assert "leads out of its folder" in refusal(site.release)


def test_a_path_out_of_the_site_is_not_followed(site):
    for listing in ("manifest.json", "contents.json"):
        with site.json(listing) as content:
            content["files"]["../../outside.txt"] = ""
    assert "'../../outside.txt', which is not within the site" in site.verify()


@contextmanager
def redirecting(location):
    """The server's address, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302)
            self.send_header("Location", location)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()


def test_redirects_are_few_and_stay_on_the_host(board):
    with redirecting("/again") as (endless, asked), redirecting(endless) as (leaving, _):
        assert "redirects to another host" in board("verify", leaving, status=2).stderr
        assert not asked
        assert "redirects more than 5 times" in board("verify", endless, status=2).stderr
        assert len(asked) == 6
