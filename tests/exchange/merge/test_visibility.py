"""A merge changes neither what the board shows, nor what it keeps back, without saying so."""

import json
import shutil

import pytest

from tests.board.test_visibility import SUMS, Site, figures_of
from tests.support.api import sums
from tests.support.boards.moving_board import MovingBoard
from tests.support.cli import BoardFolder
from tests.support.history import ids

THEIRS = "../theirs/results.db"
REMOVAL = {"benchmark": "sums", "questions": ["3"], "remove_transcripts": True, "text": "A name."}
PINS = "SELECT * FROM pin ORDER BY 1, 2, 3"


def beside(site, *, is_copy=False):
    folder = site.board.path.with_name("theirs")
    if is_copy:
        shutil.copytree(site.board.path, folder)
    return type(site)(BoardFolder(folder), site.api)


def conflicts(site, *arguments):
    said = site("merge", "--check", *arguments, THEIRS, status=1).stdout
    return "\n".join(line for line in said.splitlines() if line.startswith("Conflict"))


def releases(site):
    return [name for (name,) in site.board.query("SELECT name FROM release ORDER BY name")]


def lose_database(site):
    return (site.board.path / "results.db").rename(site.board.path / "backup.db")


class TestPins:
    @pytest.fixture
    def site(self, board, api):
        site = MovingBoard(board, api)
        del site.models["birch"]
        return site

    def remove_and_move(self, site):
        site("run")
        site.notices.append(REMOVAL)
        site("build")
        site.rows(5, 10, 20, 30, 40, 50)
        site("run")

    def test_an_older_board_brings_no_removed_reply_back(self, site):
        other = beside(site)
        other.benchmarks = {"other": other.sums}
        other("run", "-m", "birch")
        self.remove_and_move(site)
        before = site.board.query(PINS)
        site("merge", "--check", THEIRS)
        assert (site.board.query(PINS), removed(site)) == (before, {30})

    def test_a_copys_later_run_without_exclusions_moves_none_of_ours(self, site):
        site("run", "-m", "aster")
        other = beside(site, is_copy=True)
        site.sums["exclude"] = {"3": "Unfair."}
        site("run", "-m", "aster")
        site.rows(5, 10, 20, 30, 40, 50)
        site("run", "-m", "aster")
        other.sums.pop("exclude", None)
        other("run", "-m", "birch")
        site("merge", THEIRS)
        site("run")
        statuses = site.answers("aster", "status")
        assert [n for n, status in statuses.items() if status != "ok"] == [30]

    def test_a_copys_exclusions_move_none_of_ours(self, site):
        site.sums["exclude"] = {"3": "Unfair."}
        site("run")
        other = beside(site, is_copy=True)
        other.sums["exclude"] = {"1": "Too easy."}
        other("run", "-m", "aster")
        site.rows(5, 10, 20, 30, 40, 50)
        site("run")
        site("merge", THEIRS)
        site("run")
        assert [n for n, status in site.answers("aster", "status").items() if status != "ok"] == [
            30
        ]

    @pytest.mark.parametrize("is_copy", [False, True])
    def test_a_subject_that_the_board_lacks_comes_only_from_its_own(self, site, is_copy):
        site("run")
        other = beside(site, is_copy=is_copy)
        other.sums["exclude"] = {"1": "Too easy."}
        other("run", "-m", "birch")
        site("merge", THEIRS)
        taken = site.board.query("SELECT id FROM pin WHERE subject LIKE 'exclude%' AND id != ''")
        assert taken == [("1",)] * is_copy

    @pytest.mark.parametrize("order", [1, -1])
    def test_of_two_backups_the_later_ones_are_restored(self, site, order):
        site("run")
        shutil.copy(site.path / "results.db", site.path / "early.db")
        self.remove_and_move(site)
        before = site.board.query(PINS)
        lose_database(site)
        site("merge", "--check", *["early.db", "backup.db"][::order])
        assert (site.board.query(PINS), removed(site)) == (before, {30})

    def test_a_later_public_database_brings_the_notices_on_its_new_release(self, site):
        site.release("v1")
        site.notices.append(REMOVAL)
        site("export", "--public", "-o", "first.db")
        site.rows(5, 10, 20, 30, 40, 50)
        site.release("v2")
        site("export", "--public", "-o", "second.db")
        lose_database(site)
        for file in ("first.db", "second.db"):
            site("merge", "--check", file)
        site("build")
        assert [site.notices_on(name, "questions") for name in ("v1", "v2")] == [
            [(["3"],)],
            [(["4"],)],
        ]


def removed(site):
    built = site.built()
    return {n for n in (5, 10, 20, 30, 40, 50) if f"aster-said-{n}." not in built}


@pytest.fixture
def site(board, api):
    site = Site(board, api)
    site("run")
    return site


class TestReleases:
    @pytest.fixture
    def other(self, site):
        site("release", "v1")
        return beside(site, is_copy=True)

    @pytest.mark.parametrize("is_private", [False, True])
    def test_one_with_a_model_that_is_kept_back_waits_for_its_entry(self, site, other, is_private):
        other.models["trial-x1"] = site.api.entry()
        other("run")
        other("release", "scratch")
        if is_private:
            site.models["trial-x1"] = site.api.entry(private=True)
        blobs = site.board.query("SELECT hash FROM blob")
        for flags in (["--dry-run"], []):
            assert "scratch of ../theirs/results.db is left out" in conflicts(site, *flags)
        assert (releases(site), site.board.query("SELECT hash FROM blob")) == (["v1"], blobs)
        assert site.built_with("trial-") == []
        site.models["trial-x1"] = site.api.entry()
        assert "1 release" in site("merge", "--check", THEIRS).stdout

    def test_so_does_one_with_an_unlisted_benchmark_and_each_after_it(self, site, other):
        other("import", other.board.write("c.json", figures_of("lab/open-2b")))
        other("release", "v2")
        other.benchmarks["exam-x1"] = SUMS
        other("run")
        other("release", "scratch")
        del other.benchmarks["exam-x1"]
        other("release", "v3")
        assert "after it (v3), since it would publish the benchmark exam-x1." in conflicts(site)
        assert (releases(site), site.built_with("exam-x1")) == (["v1", "v2"], [])

    def test_the_next_release_follows_one_that_came_with_a_later_place(self, site, other):
        other("import", other.board.write("c.json", figures_of("lab/open-2b")))
        other("release", "v2")
        other.board.query("UPDATE release SET position = 5 WHERE name = 'v2'")
        site("merge", "--check", THEIRS)
        site("import", site.board.write("c.json", figures_of("lab/open-3b")))
        site("release", "v3")
        site("build")
        listed = json.loads((site.board.path / "site/public/versions.json").read_text())
        assert [each["version"] for each in listed] == ["v3", "v2", "v1"]

    def test_figures_of_a_private_model_and_ids_of_a_closed_set_stay_out(self, site, other):
        other.benchmarks["exam"] = SUMS
        other("run")
        other("import", other.board.write("c.json", figures_of("acme/heron-v7")))
        other("release", "scratch")
        site.models["next"] = {"model": "heron-v7", "evaluate": False, "private": True}
        site.benchmarks["exam"] = SUMS | {"closed": True}
        assert "the model acme/heron-v7, the ids of the closed set exam." in conflicts(site)
        site.models["acme/heron-v7"] = {"evaluate": False}
        site.benchmarks["exam"] = SUMS | {"closed": False}
        site("merge", "--check", THEIRS)
        assert releases(site) == ["scratch", "v1"]

    def test_what_a_release_of_ours_shows_is_no_secret_until_that_is_retracted(self, site, other):
        other("import", other.board.write("c.json", figures_of("lab/open-2b")))
        other("release", "v2")
        site.models["aster"]["private"] = True
        site.others = {"notices": [{"release": "v1", "retracted": True, "text": "Too early."}]}
        assert "the model aster" in conflicts(site)
        site.others = {}
        site("merge", "--check", THEIRS)
        assert releases(site) == ["v1", "v2"]

    @pytest.mark.parametrize("file", ["backup.db", "public.db"])
    def test_an_empty_board_takes_them_all(self, site, file):
        site.models["trial-x1"] = site.api.entry()
        site("run")
        site("release", "v1")
        site.models["trial-x1"]["private"] = True
        site("release", "v2")
        site("export", "--public")
        del site.models["trial-x1"]
        lose_database(site)
        site("merge", "--check", file)
        assert (releases(site), site.built_with("trial-canary")) == (["v1", "v2"], [])


class TestRestrictions:
    @pytest.mark.parametrize(
        "entry", [{"mine": {"model": "open-2b"}}, {"open-2b": {}}, {"lab/open-2b": {}}]
    )
    def test_a_private_entry_elsewhere_hides_no_import_of_ours(self, site, entry):
        site("import", site.board.write("c.json", figures_of("lab/open-2b")))
        other, ((id, keys),) = beside(site), entry.items()
        other.models = {id: keys | {"evaluate": False, "private": True}}
        other("import", other.board.write("c.json", figures_of("x/y", 0.7125)), "-m", id)
        assert "Here lab/open-2b stays as public as it was" in conflicts(site)
        site("build")
        figures = [
            (r["model"], r["score"]) for t in site.newest()["reported"] for r in t["results"]
        ]
        assert figures == [("lab/open-2b", 50)]

    @pytest.mark.parametrize(
        ("keys", "said"),
        [
            ({"closed": True}, "`closed = true`"),
            ({"private": True}, "`private = true`"),
            ({"transcripts": "none"}, '`transcripts = "none"`'),
        ],
    )
    def test_a_benchmark_of_the_same_name_hides_none_of_ours(self, site, keys, said):
        other = beside(site)
        other.board.write_rows("sums.jsonl", sums(12)[8:])
        other.models, other.benchmarks = {"trial-x1": site.api.entry()}, {"sums": SUMS | keys}
        other("run")
        assert f"has {said} for the benchmark sums" in conflicts(site)
        assert site.built_with("What is 3 + 1000")
        site.benchmarks = other.benchmarks
        assert said not in site("merge", THEIRS).stdout

    def test_a_colleagues_takedown_is_listed_and_what_is_new_stays_private(self, site):
        other = beside(site, is_copy=True)
        other.models["aster"]["private"] = True
        other.models["next"] = {"model": "heron-v7", "evaluate": False, "private": True}
        other("import", other.board.write("c.json", figures_of("acme/heron-v7")), "-m", "next")
        (said,) = conflicts(site).splitlines()
        assert "has `private = true` for the model aster" in said
        site("import", site.board.write("c.json", figures_of("heron-v7", 0.25)))
        assert site.built_with("heron") == []
        assert (list(site.newest()["models"]), site.newest()["reported"]) == (["aster"], [])

    def test_the_very_same_questions_close_and_the_way_back_is_given(self, site):
        other = beside(site)
        other.models = {"trial-x1": site.api.entry()}
        other.benchmarks = {"sums": SUMS | {"closed": True}}
        other("run")
        (said,) = conflicts(site).splitlines()
        assert ("sums is now closed here too" in said, "`closed = false`" in said) == (True, True)
        site("undo", ids(site.board)[-1])
        assert site.built_with("+ 1000") == []
        site.benchmarks = {"sums": SUMS | {"closed": False}}
        assert site.built_with("+ 1000")

    def test_a_seeded_shards_hold_for_what_the_board_has(self, site):
        site("import", site.board.write("c.json", figures_of("lab/open-2b")))
        site("split", 1, "shards")
        site.models["lab/open-2b"] = {"evaluate": False, "private": True}
        site("run", "--db", "shards/0.db")
        del site.models["lab/open-2b"]
        site("merge", "--check", "shards/0.db")
        assert site.built_with("open-2b") == []
