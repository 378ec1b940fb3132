"""Making a draft: the next release, from today's public results, before it is frozen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from evalsite.board.releases.changes import changes
from evalsite.board.releases.data_files import DATA_VERSION, data_files
from evalsite.board.releases.history import CHANGES_FILE
from evalsite.board.releases.releases import MANIFEST, Excerpts, Release, ResultPointer, in_memory
from evalsite.board.releases.view import ANSWERS_PER_FILE, CATEGORIES_SHOWN, SampleQuestion
from evalsite.board.results.readable import prompt_text
from evalsite.board.results.stored import AnswerSlot, StoredResult
from evalsite.board.results.transcripts import TranscriptReader
from evalsite.board.standings import Standings
from evalsite.board.types import BenchmarkTable
from evalsite.config.board import Config
from evalsite.core.hashing import sha256
from evalsite.store.database import FORMAT, Database
from evalsite.store.results import queries
from evalsite.store.results.records import ListedQuestion
from evalsite.store.schema.tables import QuestionRow
from evalsite.util.grouping import grouped
from evalsite.util.text import as_json, numbered_names
from runners import Message

NOTHING_TO_SHOW = (
    "there is nothing to show: no public model on the board has a graded answer. "
    "`evalsite scores` shows what there is, and `evalsite run` adds to it. Private models and "
    "sweeps show in `evalsite build --private`."
)


def draft_of(
    database: Database,
    config: Config,
    earlier: Sequence[Release],
    name: str | None = None,
    *,
    even_unchanged: bool = False,
) -> Release | None:
    """Draft the release that follows the `earlier` ones. `name` defaults to the board's date.

    None if the board is empty or, unless `even_unchanged`, the same as in the last release.
    """
    standings = Standings(database, config, public=True)
    stored_results: list[tuple[StoredResult, list[int]]] = []
    computed = standings.compute_board(lambda stored, order: stored_results.append((stored, order)))
    board = computed.board
    if not board.date:
        return None
    if earlier and not even_unchanged and earlier[-1].shows(board, computed.gradebooks):
        return None
    blobs: dict[str, bytes] = {}
    chooser = ExampleChooser()

    def hold(content: bytes) -> str:
        blobs[key := sha256(content)] = content
        return key

    def point_to(stored: StoredResult, order: list[int]) -> ResultPointer:
        run, policy, found = stored.run, standings.visibility.policy_of(stored.run), stored.slots()
        if policy != "none":
            chooser.consider(stored, found)
        slots = [found[at] for at in order]
        grades = [slot.outcome.grade if slot.outcome else None for slot in slots]
        contents = [stored.questions[slot.position].content for slot in slots[:: run.row.repeats]]
        starts = range(0, len(grades), ANSWERS_PER_FILE)
        return ResultPointer(
            benchmark=run.benchmark,
            model=run.model,
            run=run.row.id,
            protocol=run.row.protocol,
            had_entry=run.row.benchmark_configured,
            transcripts=policy,
            grades=[hold(as_json(grades[at : at + ANSWERS_PER_FILE])) for at in starts],
            questions=hold(as_json(contents)),
            format=FORMAT,
        )

    pointers = [point_to(*each) for each in stored_results]
    taken = {*standings.visibility.retracted, *(release.name for release in earlier)}
    name = name or next(each for each in numbered_names(board.date, ".") if each not in taken)
    hashes = {path: hold(content) for path, content in data_files(computed).items()}
    chosen = chooser.chosen()
    excerpts = {
        table.name: hold(as_json(found.model_dump(mode="json")))
        for table in board.benchmarks
        if (found := _excerpts(database, standings, table, chosen))
    }
    draft = Release(name, hashes, excerpts, pointers, in_memory(blobs))
    if previous := standings.visibility.newest(earlier):
        moved = changes(previous, draft, unnamed=standings.visibility.private_models)
        hashes[CHANGES_FILE] = hold(as_json(moved.model_dump(mode="json")))
    manifest = {"release": name, "data_version": DATA_VERSION, "files": hashes}
    hashes[MANIFEST] = hold(as_json(manifest))
    return draft


def _excerpts(
    database: Database, standings: Standings, table: BenchmarkTable, chosen: dict[str, list[str]]
) -> Excerpts | None:
    if table.transcripts == "none":
        return None
    (listing,) = (listing for listing in standings.listings if listing.name == table.name)
    examples = [
        example
        for run in listing.runs
        for example in TranscriptReader(database).of_grades(run.model, chosen.get(run.row.id, []))
    ]
    order = {category: position for position, category in enumerate(table.categories)}
    examples.sort(key=lambda t: (order.get(t.category, len(order)), t.id, -(t.score or 0), t.model))
    questions = standings.reader.questions(listing.leading.row.protocol)
    withheld = grouped((each.category, each.id) for each in questions if each.withheld)
    return Excerpts(examples=examples, sample=_sample(database, questions), withheld=withheld)


def _sample(database: Database, questions: Sequence[ListedQuestion]) -> SampleQuestion | None:
    first = min((q.hash for q in questions if not (q.withheld or q.not_evaluable)), default=None)
    if first is None:
        return None
    row = queries.by_key(database, QuestionRow, [first])[first]
    prompt = "\n\n".join(message["content"] for message in row.prompt) or row.text
    if row.tools or "dialogue_turns" in (row.shown or ()):
        prompt = prompt_text(cast(list[Message], row.prompt), row.tools or ())
    return SampleQuestion(id=row.id, prompt=prompt, reference=row.reference)


class _Answer(NamedTuple):
    grade: str  # a hash, so that answers sort in a random but fixed order
    run: str


@dataclass
class _Extreme:
    """A running maximum, with one answer (the lowest hash) for each question that reaches it."""

    value: float = float("-inf")
    answers: dict[str, _Answer] = field(default_factory=dict)

    def consider(self, value: float, question: str, answer: _Answer) -> None:
        if value > self.value:
            self.value, self.answers = value, {}
        if value == self.value:
            self.answers[question] = min(answer, self.answers.get(question, answer))


class ExampleChooser:
    """Picks example transcripts by a fixed rule, so that no one can pick flattering ones.

    Each category gets an answer with its highest score and one with its lowest, to the same
    question if possible. Ties go to the question with the lowest hash.
    """

    def __init__(self) -> None:
        # By benchmark, then by category.
        self._extremes: dict[str, dict[str, tuple[_Extreme, _Extreme]]] = defaultdict(dict)

    def consider(self, stored: StoredResult, slots: Sequence[AnswerSlot]) -> None:
        categories, run = self._extremes[stored.run.benchmark], stored.run.row.id
        for position, _, _, outcome, _ in slots:
            question = stored.questions[position]
            if question.withheld or not outcome or outcome.score is None or outcome.grade is None:
                continue
            if question.category not in categories:
                if len(categories) == CATEGORIES_SHOWN:
                    continue
                categories[question.category] = (_Extreme(), _Extreme())
            best, worst = categories[question.category]
            answer = _Answer(outcome.grade, run)
            best.consider(outcome.score, question.hash, answer)
            worst.consider(-outcome.score, question.hash, answer)

    def chosen(self) -> dict[str, list[str]]:
        """The hashes of the chosen answers' grades, by run id."""
        grades = defaultdict(list)
        for categories in self._extremes.values():
            for best, worst in categories.values():
                shared = best.answers.keys() & worst.answers.keys()
                pair = (each.answers[min(shared or each.answers)] for each in (best, worst))
                for answer in dict.fromkeys(pair):
                    grades[answer.run].append(answer.grade)
        return grades
