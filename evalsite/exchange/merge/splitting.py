"""`split`: makes a database for each shard of a run, seeded with the replies already stored."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.options import Shard
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.selection import ChosenBenchmark
from evalsite.store.database import open_database, open_or_empty
from evalsite.store.transfer.seeds import seed


def split(
    config: Config,
    folder: Path,
    count: int,
    models: Collection[str] | None,
    benchmarks: Sequence[ChosenBenchmark],
    limit: int | None,
) -> Iterator[tuple[Path, int]]:
    """Create `count` shard databases in a folder. Yields each path with its number of replies.

    Only the replies of `models` are copied, or all if that is None. Answers to `benchmarks` go only
    to the shard that has their question, and the rest go to every shard.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[0-9]*.db*"))):
        raise EvalsiteError(
            f"{folder} is a file, or already holds shards. To resume shards, run them again; "
            "for new ones, name another folder."
        )
    protocols = [define_protocol(chosen.questions, limit, judge=None)[0] for chosen in benchmarks]
    questions = {posed.hash for protocol in protocols for posed in protocol.questions}
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        # They hold the text of closed questions.
        (folder / ".gitignore").write_text("*\n")
    with open_or_empty(config.database) as results, TemporaryDirectory(dir=folder) as scratch:
        for index in range(count):
            shares = (Shard(index, count).share_of(each.questions) for each in protocols)
            elsewhere = list(questions - {posed.hash for share in shares for posed in share})
            partial = Path(scratch, f"{index}.db")
            with open_database(partial) as shard:
                replies = seed(shard, results, models, elsewhere)
            yield partial.replace(folder / partial.name), replies
