"""Finding question files that were edited after their benchmark was run. Nothing is downloaded."""

from itertools import chain
from pathlib import Path

from evalsite.benchmarks.kinds.own_benchmark import own_benchmark_of
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.question import identity_hash
from evalsite.datasets.file_patterns import matching
from evalsite.datasets.sampling import draw_sample
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import QuestionRow


def question_files(config: Config) -> dict[str, list[Path]]:
    """Each benchmark's question, edition and few-shot files. Omits one that lacks any locally."""
    found = {}
    for name, entry in config.benchmarks.items():
        if isinstance(entry, OwnEntry) and entry.file:
            matches = [matching(config.root, each) for each in _named_files(entry)]
            if all(matches) and all(file.is_file() for file in chain(*matches)):
                found[name] = list(chain(*matches))
    return found


def edited_files(database: Database, standings: Standings) -> dict[str, str]:
    """Names of question files edited since the run, by benchmark, if its settings are unchanged."""
    files = question_files(standings.config)
    return {
        listing.name: " or ".join(
            path.name for path in _named_files(standings.config.benchmarks[listing.name])
        )
        for listing in standings.listings
        if listing.name in files
        and listing.is_current
        and not _gives_the_same(database, standings, listing.leading)
    }


def _named_files(entry: BenchmarkEntry) -> list[Path]:
    named = (getattr(entry, key, None) for key in ("file", "edition", "examples"))
    return [each for each in named if isinstance(each, Path)]


def _gives_the_same(database: Database, standings: Standings, run: Run) -> bool:
    root, entry = standings.config.root, standings.config.benchmarks[run.benchmark]
    assert isinstance(entry, OwnEntry)
    try:
        every = entry.read_questions(root)
        has_judge = run.row.judge is not None
        benchmark = own_benchmark_of(run.benchmark, entry, root, every, has_judge=has_judge)
        questions, _ = QuestionSet(benchmark).narrowed(every)
        if run.limit and run.limit < len(questions):
            questions = draw_sample(questions, run.limit, entry.seed)
        today = {
            q.id: (q.category, q.tags, benchmark.prompt(q), identity_hash(q)) for q in questions
        }
    except EvalsiteError:
        return False
    listed = standings.reader.questions(run.row.protocol)
    rows = queries.by_key(database, QuestionRow, [question.hash for question in listed])
    asked = {
        row.id: (row.category, row.tags or {}, row.prompt, row.content) for row in rows.values()
    }
    # A corrected question's key is not the file's.
    amendments = run.row.description["methodology"]["amendments"]
    corrected = {each["question"] for each in amendments if each["kind"] == "corrected"}
    return asked.keys() == today.keys() and all(
        asked[id][:3] == today[id][:3] if id in corrected else asked[id] == today[id]
        for id in asked
    )
