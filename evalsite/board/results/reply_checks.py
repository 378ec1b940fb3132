"""Reasons not to rank a result because of its replies, such as a model swapped behind its name.

A reply's source is the model name that the server gave, plus the hash of a plugin runner's code.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from evalsite.board.models.public_names import public_name
from evalsite.board.results.current import Listing
from evalsite.board.results.stored import StoredResult
from evalsite.config.board import Config
from evalsite.core.bilingual import bilingual
from evalsite.store.database import Database
from evalsite.store.results import replies
from evalsite.store.results.records import RUNNER_CODE, Run

LACKED_BUDGET = bilingual(
    "replies were cut off while thinking, at a limit that no one chose",
    "回复在思考时因默认长度上限而被截断",
)
RUNNER_EDITED = bilingual(
    "its runner was edited between replies", "运行器的代码在两次回复之间被修改过"
)
JUDGE_CHANGED = bilingual(
    "the judge or host changed behind its name", "裁判或主持模型在同一名称下发生了变化"
)


class ReplyChecks:
    """Finds reasons not to rank a result: a broken server, truncated reasoning, a swapped model.

    `current` gives a benchmark's current results for the named models, or for all if none is named.
    """

    def __init__(
        self,
        database: Database,
        config: Config,
        listings: Sequence[Listing],
        current: Callable[[Listing, Sequence[str]], Iterable[StoredResult]],
    ) -> None:
        self._config = config
        self._history = cache(lambda model: source_history(database, model))
        self._of_model = cache(lambda id: [s for each in listings for s in current(each, [id])])
        self._of_table = cache(
            lambda name: [s for each in listings if each.name == name for s in current(each, ())]
        )

    def unranked_reason(self, stored: StoredResult) -> str | None:
        run, health = stored.run, stored.grades.health
        if health.suspects and not stored.complete:
            symptom = Counter(health.suspects.values()).most_common(1)[0][0]
            return bilingual("incomplete: {symptom:text}", "不完整：{symptom}", symptom=symptom)
        if stored.grades.unsupported_reason:
            return stored.grades.unsupported_reason
        if stored.lacked_budget:
            return LACKED_BUDGET
        usual = self.usual_source(run, health.sources)
        if usual and (others := other_sources(health.sources, usual)):
            if others[0].partition(RUNNER_CODE)[2] != usual.partition(RUNNER_CODE)[2]:
                return RUNNER_EDITED
            before, after = map(public_name, (usual, others[0]))
            return bilingual(
                "the served name changed from '{before}' to '{after}'",
                "服务端的模型名称由 {before} 变为 {after}",
                before=before,
                after=after,
            )
        if other_sources(health.judges, self.usual_judge(run, health.judges)):
            return JUDGE_CHANGED
        return None

    def usual_source(self, run: Run, own: Iterable[str]) -> str | None:
        """The model name that the server should report in `run`'s replies. None if any will do.

        `own` are the names that it did report in them.
        """
        # Weights are known by their fingerprint, whatever their folder is called.
        if "fingerprint" in run.identity or self._config.accepts_replies(run.model, run.benchmark):
            return None
        if not (history := self._history(run.row.model)):
            return None
        stored_results = (s for s in self._of_model(run.model) if s.run.row.model == run.row.model)
        in_use = {source for stored in stored_results for source in stored.grades.health.sources}
        return first_in_use(history, in_use.union(own))

    def usual_judge(self, run: Run, own: Iterable[str]) -> str | None:
        """The model name that the server should report for `run`'s judge. None if any will do."""
        judge = run.row.judge
        if not judge or judge["runner"] in ("vllm", "transformers"):
            return None
        if any(self._config.accepts_replies(id, run.benchmark) for id in (judge["id"], run.model)):
            return None
        if not (history := self._history(judge["model"])):
            return None
        results = self._of_table(run.benchmark)
        alike = (s for s in results if (s.run.row.judge or {}).get("model") == judge["model"])
        in_use = {source for stored in alike for source in stored.grades.health.judges}
        return first_in_use(history, in_use.union(own))


# A server with more names than this for one model makes one up for each reply.
MOST_NAMES = 8


def source_history(database: Database, model: str) -> list[str]:
    """The served names in a model's replies, in order of first use. Empty if they never changed."""
    found = replies.sources(database, model)
    if len(found) > MOST_NAMES and 2 * len(found) > replies.count(database, model):
        return []
    return found if other_sources(found, found[0] if found else None) else []


def first_in_use(history: Sequence[str], in_use: Collection[str]) -> str | None:
    """The first served model name in `history` that is also in `in_use`, or None."""
    return next((source for source in history if source in in_use), None)


def other_sources(sources: Iterable[str], usual: str | None) -> list[str]:
    """The served model names in `sources` that suggest a different model from the `usual` one."""
    return [source for source in sources if usual and source and not _is_same(source, usual)]


def _is_same(a: str, b: str) -> bool:
    # Gateways differ in case, and in whether they put the maker in front.
    a, b = a.casefold(), b.casefold()
    if (" via " in a) != (" via " in b):  # only one of them names OpenRouter's host
        a, b = a.partition(" via ")[0], b.partition(" via ")[0]
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")
