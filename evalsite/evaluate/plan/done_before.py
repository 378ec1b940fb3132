"""What a job has to do that stored replies will settle, as far as an estimate can foresee it."""

from collections import defaultdict

from evalsite.datasets import starters
from evalsite.evaluate.reuse.identities import Relative
from evalsite.evaluate.run.job import Job, Task
from evalsite.grading.judge import JUDGE_SAMPLING
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import ProtocolRow
from evalsite.version import __version__

# Settings that change which questions are asked, or how, but not what a judge or environment says.
_UNSEEN = {"sampling", "exclude", "corrections", "sample", "url"}


class DoneBefore:
    """Read from the answers that the model has under any of its ids and settings."""

    def __init__(self, database: Database, job: Job) -> None:
        self._database = database
        self._job = job
        # By the question's content and the repeat.
        self._played: set[tuple[str, int]] = set()
        self._judged_replies: dict[tuple[str, int], set[str]] = defaultdict(set)  # their times
        self._judged_answers: set[str] = set()
        self._is_upgrade = False
        if job.has_grading_to_do and (job.judge or job.benchmark.workload.turns > 1):
            for relative in job.model.lineage.relatives:
                runs = [run for run in relative.runs if run.benchmark == job.benchmark.name]
                if runs and self._is_upgraded_since(relative, runs[-1]):
                    self._is_upgrade = True
                for run in {run.row.protocol: run for run in runs}.values():
                    self._read(relative, run)

    def tasks_to_ask(self) -> list[Task]:
        job = self._job
        without_reply = list(job.tasks_without_reply())
        if job.benchmark.workload.turns == 1:
            return without_reply
        if self._is_upgrade:  # it has episodes played again from their stored replies
            unfinished = job.lacking_room
        else:  # one whose first reply is stored may have its later ones still to come
            unfinished = [t for t in job.unanswered if _question_of(t) not in self._played]
        return list({task.slot: task for task in (*without_reply, *unfinished)}.values())

    def answers_to_judge(self) -> int:
        """A stored verdict serves again, if it is of the same judge, prompt and reply."""
        job = self._job

        def has_verdict(task: Task) -> bool:
            times = self._judged_replies.get(_question_of(task))
            found = times and job.model.stored_reply(job.request(task, task.posed.prompt), job.room)
            return bool(times and found and found.created_at in times)

        unjudged = sum(not has_verdict(task) for task in job.unanswered)
        return unjudged + len(job.ungraded_before - self._judged_answers)

    def _read(self, relative: Relative, run: Run) -> None:
        database, job = self._database, self._job
        is_played_alike, is_judged_alike = self._plays_alike(relative, run), self._judges_alike(run)
        if not (is_played_alike or is_judged_alike):
            return
        listed = queries.protocol_questions(database, run.row.protocol)
        contents = {question.hash: question.content for question in listed}
        for found in queries.outcomes(database, run.row.model, run.benchmark, run.grader).values():
            if found.question in contents and found.answer not in job.model.recorder.discarded:
                question = contents[found.question], found.repeat
                if is_played_alike:
                    self._played.add(question)
                if is_judged_alike and found.grade:
                    self._judged_replies[question].add(found.replied_at)
                    self._judged_answers.add(found.answer)

    def _is_upgraded_since(self, relative: Relative, run: Run) -> bool:
        is_older = run.row.evalsite_version != __version__
        return is_older and self._has_same_settings(run) and self._samples_alike(relative, run)

    def _plays_alike(self, relative: Relative, run: Run) -> bool:
        if self._job.benchmark.workload.turns == 1 or not self._samples_alike(relative, run):
            return False
        (protocol,) = queries.by_key(self._database, ProtocolRow, [run.row.protocol]).values()
        return bool(protocol.parts["environment"] == self._job.protocol.parts["environment"])

    def _samples_alike(self, relative: Relative, run: Run) -> bool:
        job = self._job
        its = list(map(relative.sampling, run.row.description["methodology"]["sampling"]))
        return all(
            any(p.model == run.row.model and p.sampling in its for p in job.model.places(each))
            for each in job.description.methodology.sampling
        )

    def _has_same_settings(self, run: Run) -> bool:
        then, now = run.row.description["settings"], self._job.description.settings
        if now.get("file") == f"{starters.PREFIX}{then.get('file')}":
            then = then | {"file": now["file"]}  # a run that did not know it for a starter file
        return all(then.get(key) == now.get(key) for key in {*then, *now} - _UNSEEN)

    def _judges_alike(self, run: Run) -> bool:
        job, described = self._job, run.row.description
        template = job.description.methodology.judge_template
        if not (job.judge and template and run.row.judge):
            return False
        judges = {place.model for place in job.judge.places(JUDGE_SAMPLING)}
        return (
            run.row.judge["model"] in judges
            and described["methodology"]["judge_template"] == template
            and self._has_same_settings(run)
        )


def _question_of(task: Task) -> tuple[str, int]:
    return task.posed.content, task.repeat
