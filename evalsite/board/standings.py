"""Today's board: reads the current results from the database and has their numbers computed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import cast

from evalsite.benchmarks.registry import SUITES, canonical_name
from evalsite.board.compute.board import ComputedBoard, compute_board
from evalsite.board.compute.gradebook import Gradebook
from evalsite.board.compute.scoring import ResultFacts, ResultScorer, question_frames
from evalsite.board.models.facts import model_facts
from evalsite.board.models.public_names import with_public_names
from evalsite.board.releases.releases import frozen
from evalsite.board.reported.catalog import reported_tables
from evalsite.board.results.agreement import AgreementCounter
from evalsite.board.results.current import Listing, listings, on_board
from evalsite.board.results.gradebook_builder import GradebookBuilder, with_anonymised_clusters
from evalsite.board.results.reply_checks import ReplyChecks
from evalsite.board.results.setups import fingerprints, judge_setup, setup_of
from evalsite.board.results.stored import ResultReader, StoredResult, distinct_results
from evalsite.board.types import (
    PROTOCOL_DIGITS,
    SUBMISSION_RUNNER,
    SUPERSEDED,
    Agreement,
    BenchmarkTable,
    Board,
    Dimension,
    ModelDetails,
    Origin,
    Result,
    Weighting,
    replaced,
)
from evalsite.board.visibility.closed_sets import without_questions
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.schema import DIMENSION_TITLES, DimensionSettings, ModelEntry
from evalsite.core.bilingual import bilingual
from evalsite.core.description import (
    PASS_AT,
    CalibrationError,
    Description,
    Methodology,
    PassAtK,
    Scoring,
    win_rate_label,
)
from evalsite.stats import STATISTICS_VERSION
from evalsite.store.database import Database
from evalsite.store.results.records import Run
from runners import Access
from runners.base import PLAIN_TEMPLATE

_UNNAMED = bilingual("a private model", "未公开的模型")

# Called with each stored result, and the positions of its answers in the gradebook's order.
ResultObserver = Callable[[StoredResult, list[int]], None]


class Standings:
    """The results that are on the board today. Use it within one database snapshot.

    With `public`, private models and benchmarks are left out and closed sets are anonymised.
    """

    def __init__(self, database: Database, config: Config, *, public: bool = False) -> None:
        self._database = database
        self.visibility = visibility = Visibility(database, config)
        self.config = config = visibility.config
        self._public = public
        self._identities: dict[str, set[str]] = defaultdict(set)  # identity hashes, by model
        self.reader = ResultReader(database, config)
        self.runs = visibility.runs
        self.reported, self._newest = reported_tables(database, visibility, public=public)
        # Private runs must not influence the public board, not even its choice of protocol.
        shown = filter(visibility.shows, on_board(self.runs, config)) if public else self.runs
        self.listings = listings(list(shown), config)
        self.checks = ReplyChecks(database, config, self.listings, self.current_results)

    def current_results(
        self, listing: Listing, models: Sequence[str] = ()
    ) -> Iterator[StoredResult]:
        """The result that counts for each model on one benchmark, or only for `models`."""
        for model in dict.fromkeys(run.model for run in listing.runs):
            if models and model not in models:
                continue
            runs = [run for run in listing.runs if run.model == model]
            protocol, digest = listing.leading.row.protocol, self._model_digest(model)
            stored = newest = self.reader.current(runs, protocol, digest)
            # A run without any grade must not take a model's outdated result off the site.
            while self._public and not stored.grades.graded:
                runs = [run for run in runs if run.row.protocol != stored.run.row.protocol]
                if not runs:
                    if newest.grades.unsupported_reason:  # which the table is to say
                        yield newest
                    break
                stored = self.reader.current(runs, protocol, digest)
            else:
                yield stored

    def compute_board(self, observer: ResultObserver | None = None) -> ComputedBoard:
        read = [self._read(listing, observer) for listing in self.listings]
        tables = [table for table, results, _ in read if results]
        facts = {table.name: results for table, results, _ in read if results}
        gradebooks = {table.name: gradebook for table, results, gradebook in read if results}
        shown_models = {each["model"] for results in facts.values() for each in results}
        newest_runs = {run.model: run for run in self.runs}
        outline = Board(
            statistics_version=STATISTICS_VERSION,
            date=self._newest[:10],
            currency=self.config.site.currency,
            weighting=self._weighting(tables),
            models={id: self._details(newest_runs[id]) for id in sorted(shown_models)},
            judge_titles={
                table.judge: title
                for table in tables
                if table.judge and (title := self._entry(table.judge).title)
            },
            benchmarks=tables,
            reported=self.reported,
        )
        return compute_board(outline, facts, with_anonymised_clusters(gradebooks))

    def superseded(self) -> Iterator[Result]:
        """The results that are no longer their model's current one, scored but not ranked."""
        for listing in self.listings:
            current = {stored.run.row.id for stored in self.current_results(listing)}
            for run in reversed(distinct_results(listing.runs)):
                if run.row.id not in current:
                    yield self.result_of(run, listing.unranked_reason(run) or SUPERSEDED)

    def result_of(self, run: Run, unranked_reason: str | None = None) -> Result:
        """Score one run's result on its own, without a rank."""
        stored, builder = self.reader.read(run), self._builder(run)
        builder.add(stored, unranked_reason or self.checks.unranked_reason(stored))
        facts, gradebook = self._facts(stored, run.description()), builder.gradebook()
        return ResultScorer(facts, gradebook, question_frames(gradebook)).result()

    def is_closed(self, run: Run) -> bool:
        return self.visibility.is_closed(run.benchmark, run.row.protocol)

    def _read(
        self, listing: Listing, observer: ResultObserver | None
    ) -> tuple[BenchmarkTable, list[ResultFacts], Gradebook]:
        """Read one benchmark's table without scores, its results' metadata and its gradebook."""
        results, builder = [], self._builder(listing.leading)
        opinions = AgreementCounter(self._database, self.config, listing.leading)
        current = list(self.current_results(listing))
        is_empty = self._public and not any(stored.grades.graded for stored in current)
        for stored in [] if is_empty else current:
            opinions.consider(stored)
            self._identities[stored.run.model].add(stored.run.row.model)
            reason = listing.unranked_reason(stored.run)
            if stored.run.row.protocol != listing.leading.row.protocol:
                self._list_questions(builder, stored.run)
            order = builder.add(stored, reason or self.checks.unranked_reason(stored))
            description = (stored.run if reason else listing.leading).description()
            results.append(self._facts(stored, description))
            self._newest = max(self._newest, stored.grades.last_grade or "")
            if observer:
                observer(stored, order)
        gradebook = builder.gradebook()
        return self._outline(listing, gradebook, opinions.agreements()), results, gradebook

    def _builder(self, leading: Run) -> GradebookBuilder:
        # All results of one protocol are scored by its newest run's description.
        builder = GradebookBuilder(leading.benchmark, leading.description().part_of)
        self._list_questions(builder, leading)
        return builder

    def _list_questions(self, builder: GradebookBuilder, run: Run) -> None:
        description = run.description()
        # A reason can be reworded within one protocol.
        reasons = {each.question: each.reason for each in description.methodology.amendments}
        questions = [
            q._replace(not_evaluable=reasons[q.id]) if q.not_evaluable and q.id in reasons else q
            for q in self.reader.questions(run.row.protocol)
        ]
        closed = self._public and self.is_closed(run)
        builder.add_protocol(run, questions, closed=closed)

    def _model_digest(self, model: str) -> str | None:
        listed = self.config.models.get(model)
        return listed.settings_digest if listed and not listed.is_stand_in else None

    def _entry(self, model: str) -> ModelEntry:
        return self.config.models[model].entry if model in self.config.models else ModelEntry()

    def _public_name(self, model: str) -> str:
        model = self.config.current_id(model)
        return _UNNAMED if self._public and model in self.visibility.private_models else model

    def _facts(self, stored: StoredResult, description: Description) -> ResultFacts:
        run = stored.run
        return ResultFacts(
            model=run.model,
            benchmark=run.benchmark,
            dimension=self._dimension(run.benchmark, description),
            origin=cast(Origin, run.row.origin),
            limit=run.limit,
            labels=self._labels(run, description),
            usage=stored.usage(self._entry(run.model).price),
            setup=setup_of(self._database, stored, self.runs),
            fingerprints=fingerprints(run, run.parts, description.scoring),
            differs_from_entry=not description.imported
            and self._model_digest(run.model) not in (None, run.row.model_digest),
            plain_template=run.identity.get("chat_template") == PLAIN_TEMPLATE
            and description.methodology.generates,
            self_judged=bool(run.row.judge and run.row.judge["is_the_candidate"]),
        )

    def _dimension(self, benchmark: str, description: Description) -> str | None:
        if benchmark in self.visibility.unlisted_benchmarks:
            return None
        return self.config.benchmark_entry(benchmark).dimension or description.dimension

    def _outline(
        self, listing: Listing, gradebook: Gradebook, agreements: list[Agreement]
    ) -> BenchmarkTable:
        run, description = listing.leading, listing.leading.description()
        if self.is_closed(run):
            description = without_questions(description)
        protocol, judge = run.row.protocol[:PROTOCOL_DIGITS], run.row.judge
        scoring = gradebook.protocols[protocol].scoring
        entry = self.config.benchmark_entry(listing.name)
        shows_judge = not (self._public and self.visibility.has_private_judge(run))
        return BenchmarkTable(
            name=listing.name,
            title=entry.title or description.title,
            dimension=self._dimension(listing.name, description),
            protocol=protocol,
            limit=run.limit,
            labels=self._labels(run, description),
            scale=description.scoring.scale,
            metric_titles={m.name: m.title for m in scoring.named_metrics},
            detail_metrics=_detail_metrics(scoring, gradebook),
            part_of=description.part_of.name if description.part_of else None,
            tool=description.imported.tool if description.imported else None,
            settings=self._with_baselines_name(description).settings,
            judge_is_host=description.judge_is_host,
            judge=(judge["id"] if shows_judge else _UNNAMED) if judge else None,
            judge_setup=judge_setup(self._database, judge) if judge and shows_judge else None,
            agreements=[replaced(each, name=self._public_name(each.name)) for each in agreements],
            closed=self.is_closed(run),
            validation=entry.validation and canonical_name(entry.validation),
            transcripts=self.visibility.policy_of(run),
            content_note=description.content_note,
            methodology=self._methodology(listing.name, description),
            results=[],
        )

    def _labels(self, run: Run, description: Description) -> list[str]:
        # A custom title hides the benchmark's name, which is what names the tool.
        if description.imported and self.config.benchmark_entry(run.benchmark).title:
            return [
                bilingual("imported from {tool}", "导入自 {tool}", tool=description.imported.tool),
                *description.labels,
            ]
        labels = self._with_baselines_name(description).labels
        if run.row.protocol in self._judged_by_baseline:
            return [*labels, bilingual("judged by the baseline", "由基线模型担任裁判")]
        return labels

    @cached_property
    def _judged_by_baseline(self) -> set[str]:
        """The pairwise protocols whose judge has its own reply on one side of every comparison."""
        return {
            run.row.protocol
            for run in self.runs
            if run.is_baseline and run.row.judge and run.row.judge["is_the_candidate"]
        }

    def _with_baselines_name(self, description: Description) -> Description:
        """A description that names its baseline, if any, as the board names that model today."""
        if not (then := description.settings.get("baseline")):
            return description
        now = self._public_name(then)
        renamed = {win_rate_label(then): win_rate_label(now)}
        return replaced(
            description,
            labels=[renamed.get(label, label) for label in description.labels],
            settings=description.settings | {"baseline": now},
        )

    def _methodology(self, benchmark: str, description: Description) -> Methodology:
        entry, methodology = self.config.imported.get(benchmark), description.methodology
        if entry and entry.description:
            methodology = replaced(methodology, measures=entry.description)
        if description.imported:
            return replaced(methodology, environment=with_public_names(methodology.environment))
        return methodology

    def _weighting(self, tables: Sequence[BenchmarkTable]) -> Weighting:
        config, used = self.config, [table.dimension for table in tables]
        dimensions = {}
        for name in (*DIMENSION_TITLES, *config.dimensions, *used):
            if name and name in used:
                settings = config.dimensions.get(name) or DimensionSettings()
                title = settings.title or DIMENSION_TITLES.get(name) or name[:1].upper() + name[1:]
                dimensions[name] = Dimension(title=title, weight=settings.weight)
        declared = {each.name: each.leading.row.description["part_of"] for each in self.listings}
        awaited = [
            name
            for suite in SUITES.values()
            for name in suite.choosable
            # Once it has run, its stored description says whether it is a part.
            if name in config.benchmarks
            and declared.get(name, True)
            and not (self._public and self.visibility.is_private_benchmark(name))
        ]
        return Weighting(dimensions=dimensions, awaited=awaited)

    @cached_property
    def _released_ids(self) -> set[str]:
        """The model ids that releases have published. Any other former id may be a code name."""
        shown = self.visibility.not_retracted(frozen(self._database))
        return {result.model for release in shown for result in release.results}

    def _details(self, run: Run) -> ModelDetails:
        entry, listed = self._entry(run.model), self.config.models.get(run.model)
        stated = run.identity if run.row.runner == SUBMISSION_RUNNER else {}
        return ModelDetails(
            id=run.model,
            title=entry.title,
            formerly=[id for id in entry.formerly if not self._public or id in self._released_ids],
            organization=entry.organization or stated.get("organization"),
            region=entry.region or stated.get("region"),
            access=entry.access or cast(Access, run.row.access),
            version=entry.version or stated.get("version"),
            price=entry.price.model_dump() if entry.price else None,
            **model_facts(listed, self.runs, self._identities[run.model]),
        )


def _detail_metrics(scoring: Scoring, gradebook: Gradebook) -> list[str]:
    """The names of the metrics kept out of the main table.

    An added pass@k is in that table only where k is some result's number of repeats.
    """
    repeats = {result.repeats for result in gradebook.results.values()}
    names = []
    for metric in scoring.metrics:
        if isinstance(metric, PassAtK):
            names += [f"{PASS_AT}{k}" for k in metric.ks or () if k not in repeats]
        elif not isinstance(metric, CalibrationError) and metric.is_detail:
            names.append(metric.name)
    return names
