"""Keeping removed transcripts off the site when a board lacks the release that they were in.

A board that has that release finds the same replies in its other releases by itself. Any other
board has only the target's record. A removal of whole results needs no record, since it means the
same on every board.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial

from evalsite.board.notices.matching import removals_from
from evalsite.board.releases.releases import MANIFEST, Release, ResultPointer
from evalsite.board.visibility.filtering import ShownResult, shown_excerpts, shown_results
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.datasets.numbering import numbered, without_context
from evalsite.publishing.targets.published import PublishContext, PublishedRelease
from evalsite.site.build.contents import Removal
from evalsite.store.results import stored_texts
from evalsite.util.grouping import grouped

_Questions = Mapping[str, set[str]]  # by id, the digests by which each is known


class Removals:
    """Tracks questions that notices removed at the target, and finds our results that show one.

    `closed` has digests of the closed benchmarks' names.
    """

    def __init__(self, context: PublishContext, closed: Collection[str]) -> None:
        published, ours, visibility = context.published, context.ours, context.visibility
        self._visibility, self._closed = visibility, closed
        self._numbering = cache(partial(stored_texts.numbering, context.database))
        self._at_target = cache(_shown_questions)
        by_name = {each.name: each for each in ours}
        self._results = cache(lambda name: list(shown_results(by_name[name], visibility)))
        self._known: dict[tuple[str, str], _Questions] = {}
        self._unretracted = {each.summary.manifest: each for each in published.unretracted}
        self._own = {each.files[MANIFEST]: each for each in ours}
        # For the target's contents.json, once what is shown again has been lifted.
        self.record = self._gather(published.contents.removals if published.contents else {})
        sent = [r for key, r in self._own.items() if published.manifests.get(r.name, key) == key]
        # The ids that are shown again, by release, benchmark and model.
        self._again: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for key in sorted(self.record.keys() - self._own.keys()):
            source = self._unretracted.get(key)
            checked = (self._check(each, source, sent) for each in self.record[key])
            self.record[key] = list(filter(None, checked))

    def shown_again(self) -> Iterator[tuple[str, str]]:
        """Yield a description and a remedy for each result that may show a removed reply."""
        for (name, benchmark, model), ids in self._again.items():
            keys: dict[str, object] = {"release": name, "benchmark": benchmark, "model": model}
            keys["remove_transcripts"] = True
            keys["questions"] = sorted(ids, key=lambda id: (len(id), id))
            toml = ", ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in keys.items())
            yield (
                f"{name} may repeat replies of {model} on {benchmark} that were removed from a "
                "release which results.db lacks",
                f"keep the old notice, and add one with `{toml}`",
            )

    def _gather(self, before: Mapping[str, list[Removal]]) -> dict[str, list[Removal]]:
        record = dict(before)
        on = self._visibility.notices.on
        for key, release in self._own.items():
            if release.name not in self._visibility.retracted:
                found = list(_removals(release, on(release), partial(self._questions, release)))
                # A public database knows less of the questions than an earlier publisher did.
                places = set(map(_place, found))
                earlier = [each for each in record.pop(key, []) if _place(each) in places]
                record |= {key: [*found, *earlier]} if found else {}
        for key, theirs in self._unretracted.items():
            if key not in self._own:
                old = theirs.view.notices
                new = [each for each in on(theirs.release) if each not in old]
                notices = new if key in record else [*old, *new]
                questions = partial(self._questions_there, theirs)
                if found := list(_removals(theirs.release, notices, questions)):
                    record[key] = [*record.get(key, []), *found]
        return {
            key: _merged([each for each in record[key] if each.benchmark not in self._closed])
            for key in sorted(record)
        }

    def _check(
        self, removal: Removal, source: PublishedRelease | None, sent: Sequence[Release]
    ) -> Removal | None:
        """Note where the releases in `sent` would show a removed question again.

        Returns None if any does. Otherwise returns the removal, extended with the hashes that the
        question has in those releases. `source` is the target's release that had it removed.
        """
        known, is_shown = set(removal.question), False
        for release in sent:
            for shown in self._results(release.name):
                result = shown.result
                ids = self._ids(removal, source, release, result)
                if again := ids and ids & self._shown(release, shown):
                    place, is_shown = (release.name, result.benchmark, result.model), True
                    self._again[place].update(again)
                elif ids <= shown.removed:
                    known.update(*(self._questions(release, result)[id] for id in ids))
        return None if is_shown else removal.model_copy(update={"question": tuple(sorted(known))})

    def _ids(
        self,
        removal: Removal,
        source: PublishedRelease | None,
        release: Release,
        result: ResultPointer,
    ) -> set[str]:
        """The ids of the result's questions that may be the removed question."""
        config, details = self._visibility.config, release.board.models[result.model]
        today = config.models.get(config.current_id(result.model))
        names = [result.model, *details.formerly, *(today.entry.formerly if today else ())]
        models = set(map(digest, names)).intersection(removal.models)
        if removal.models and (not models or self._is_followed(removal, models)):
            return set()
        questions = self._questions(release, result)
        found = {id for id, known in questions.items() if known.intersection(removal.question)}
        if found or removal.benchmark != digest(result.benchmark):
            return found
        # The question was reworded, deleted or never recorded. Rule out those still shown there.
        there = self._at_target(source, result.benchmark) if source else {}
        ids = {each: id for (_, id), each in there.items()}
        new = {id for id, known in questions.items() if known.isdisjoint(ids)}
        has_moved = any(ids.get(each, id) != id for id in questions for each in questions[id])
        shows_all = source and result.benchmark in source.view.transcripts
        return new if has_moved or (shows_all and result.grades) else new & {removal.id}

    def _is_followed(self, removal: Removal, models: set[str]) -> bool:
        """Whether one of our own releases removes the same question for one of `models`."""
        return any(
            own.benchmark == removal.benchmark
            and models.intersection(own.models)
            and set(own.question).intersection(removal.question)
            for key in self._own
            for own in self.record.get(key, [])
        )

    def _shown(self, release: Release, shown: ShownResult) -> set[str]:
        result = shown.result
        found = shown_excerpts(release, self._visibility).get(result.benchmark)
        if shown.policy == "all" and result.grades:
            withheld = {id for ids in found.withheld.values() for id in ids} if found else set()
            return self._questions(release, result).keys() - shown.removed - withheld
        ids = {each.id for each in found.examples if each.model == result.model} if found else set()
        return (ids | {found.sample.id} if found and found.sample else ids) - shown.removed

    def _questions(self, release: Release, result: ResultPointer) -> _Questions:
        """Hashes of each question's content and (unless the database is public) wording, by id."""
        if (key := (result.benchmark, result.protocol)) not in self._known:
            stored = self._numbering(result.protocol).by_id
            found = {
                id: {digest(e.content), digest(without_context(e.wording))}
                for id, e in stored.items()
            }
            if not found and result.questions:
                found = {id: {digest(each)} for id, each in release.question_contents(result)}
            self._known[key] = found
        return self._known[key]

    def _questions_there(self, theirs: PublishedRelease, result: ResultPointer) -> _Questions:
        alike = {each.model for each in theirs.release.results if each.protocol == result.protocol}
        shown = self._at_target(theirs, result.benchmark)
        return {id: {each} for (model, id), each in shown.items() if model in alike}


def _removals(
    release: Release, notices: Sequence[Notice], questions: Callable[[ResultPointer], _Questions]
) -> Iterator[Removal]:
    tables = {table.name: table for table in release.board.benchmarks}
    for result in release.results:
        table, benchmark = tables[result.benchmark], digest(result.benchmark)
        found = removals_from(notices, table.name, table.part_of, result.model)
        for notice in () if table.closed else found:
            models = (digest(result.model),) if notice.model or notice.release else ()
            for id in notice.questions:
                known = tuple(questions(result).get(id, ()))
                yield Removal(benchmark=benchmark, models=models, id=id, question=known)


def _shown_questions(theirs: PublishedRelease, benchmark: str) -> dict[tuple[str, str], str]:
    """Hash of the wording of each question that a published release shows, by model and id."""
    return {
        (each.model, each.id): digest(numbered("", "", each.question, each.options, None).wording)
        for each in theirs.transcripts(benchmark)
    }


def _place(removal: Removal) -> tuple[str, str, bool]:
    return removal.benchmark, removal.id, bool(removal.models)


def _merged(removals: Sequence[Removal]) -> list[Removal]:
    """Merge the removals of the same question into one, and sort them."""
    groups = grouped((_place(each), each) for each in removals)
    return [
        Removal(
            benchmark=group[0].benchmark,
            models=tuple(sorted({model for each in group for model in each.models})),
            id=group[0].id,
            question=tuple(sorted({known for each in group for known in each.question})),
        )
        for _, group in sorted(groups.items())
    ]
