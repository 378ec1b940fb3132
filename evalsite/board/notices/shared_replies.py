"""Extending a notice to other results that contain the same replies as those that it names."""

from collections.abc import Collection, Iterator, Sequence

from evalsite.board.notices.affected import AffectedResult, AffectedResults
from evalsite.board.notices.question_ids import QuestionIds
from evalsite.config.schema import Notice
from evalsite.store.results.stored_texts import ReplyText

# An edited file of replies is stored anew. It is the same file if this share of its texts is equal.
_SHARE_OF_A_FILE = 0.9
# Shorter equal texts prove nothing: two unrelated replies may both be "Answer: B".
_DISTINCTIVE_LENGTH = 30


class SharedReplies:
    """Decides whether a notice also covers a result because that result reuses its replies.

    `position` is a notice's index in `notices`, whose `model` fields must be today's ids.
    """

    def __init__(
        self, notices: Sequence[Notice], results: AffectedResults, meanings: QuestionIds
    ) -> None:
        self._notices = notices
        self._results = results
        self._question_ids = meanings

    def is_withdrawn(self, position: int, result: AffectedResult) -> bool:
        """Whether a result uses even one reply of a result that the notice withdraws."""
        for source in self._sources(position, result):
            if not self._has_replies(source, result):
                if source.run == result.run:
                    return True
                continue
            theirs, ours = self._results.replies(source), self._results.replies(result)
            if _all(theirs) & _all(ours) or self._came_from_one_log(source, result):
                return True
            takes = {self._results.runs[each.run].identity.get("take") for each in (source, result)}
            if len(takes) == 1 and self._came_from_files(source, result):
                old, new = self._by_wording(source), self._by_wording(result)
                if len(old & new) >= _SHARE_OF_A_FILE * min(len(old), len(new)) > 0:
                    return True
        return False

    def removed_ids(self, position: int, result: AffectedResult) -> list[str] | None:
        """Ids of a result's questions whose replies the notice removes, or None for all."""
        notice, numbering = self._notices[position], self._results.numbering(result.protocol)
        found: set[str] = set()
        if notice.questions and not notice.release and notice.model in (None, result.model):
            # It is the question that is taken down, under whatever name its file is listed.
            meant = (m for each in self._question_ids.of(position).values() for m in each)
            found.update(id for each in meant for id in numbering.copies_of(each.question))
        for source in self._sources(position, result):
            if self._has_replies(source, result):
                found.update(self._with_replies_of(source, position, result))
            elif source.benchmark == result.benchmark:  # any of its replies may be the same
                if not notice.questions:
                    return None
                found.update(self._question_ids.ids_in(position, numbering))
        if found and not notice.questions and found >= self._results.replies(result).keys():
            return None
        return [id for id in numbering.by_id if id in found]

    def _with_replies_of(
        self, source: AffectedResult, position: int, result: AffectedResult
    ) -> Iterator[str]:
        theirs, ours = self._results.replies(source), self._results.replies(result)
        asked: Collection[str] = ()
        if is_narrow := bool(self._notices[position].questions):
            ids = self._question_ids.ids_in(position, self._results.numbering(source.protocol))
            theirs = {id: theirs[id] for id in ids if id in theirs}
            asked = self._question_ids.ids_in(position, self._results.numbering(result.protocol))
        if self._came_from_one_log(source, result):
            yield from theirs
        removed = _all(theirs)
        texts = {said.text for said in removed}
        distinctive = {text for text in texts if len(text) >= _DISTINCTIVE_LENGTH}
        from_file = self._by_wording(source) if self._came_from_files(source, result) else set()
        questions = self._results.numbering(result.protocol).by_id
        earlier = self._results.numbering(source.protocol).by_wording
        for id, replies in ours.items():
            said = {each.text for each in replies}
            if is_narrow:
                # However its question was rewritten, the reply may give it away.
                is_new = not asked and questions[id].wording not in earlier
                is_its_own = id in asked or (is_new and (id in theirs or said & distinctive))
                is_repeated = bool(is_its_own and said & texts)
            else:
                pairs = {(questions[id].wording, text) for text in said}
                is_repeated = bool(said & distinctive or pairs & from_file)
            if is_repeated or not removed.isdisjoint(replies):
                yield id

    def _sources(self, position: int, result: AffectedResult) -> Iterator[AffectedResult]:
        """The results that the notice names and that could share a reply with this result."""
        numbering = self._results.numbering
        for source in self._results.named_by(self._notices[position]):
            if source.model == result.model and (
                source.benchmark == result.benchmark
                or numbering(source.protocol).by_wording.keys()
                & numbering(result.protocol).by_wording.keys()
            ):
                yield source

    def _has_replies(self, *results: AffectedResult) -> bool:
        """Whether the database holds these results' replies. A public database holds none."""
        return all(each.run in self._results.runs for each in results)

    def _came_from_files(self, *results: AffectedResult) -> bool:
        return all(self._results.runs[each.run].row.origin != "measured" for each in results)

    def _came_from_one_log(self, *results: AffectedResult) -> bool:
        """Whether results are imports of the same log, whose tool calls one may hold as text."""
        runs = [self._results.runs[each.run] for each in results]
        logs = {run.identity["log"] if run.is_imported else None for run in runs}
        return len(logs) == 1 and None not in logs

    def _by_wording(self, result: AffectedResult) -> set[tuple[str, str]]:
        questions = self._results.numbering(result.protocol).by_id
        replies = self._results.replies(result).items()
        return {(questions[id].wording, each.text) for id, said in replies for each in said}


def _all(replies: dict[str, list[ReplyText]]) -> set[ReplyText]:
    return {each for said in replies.values() for each in said}
