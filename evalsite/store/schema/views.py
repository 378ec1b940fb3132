"""SQL views for people who query results.db. docs/reference/database.md promises their columns.

They hold no data, so they are dropped before any migration and made anew after it. A change here
needs a new format, or existing databases keep the old views.
"""

from sqlalchemy import Connection

from evalsite.core.grade import FAULTS, UNGRADED

_PROTOCOL = "substr(protocol.hash, 1, 8)"
# The failures that an answer to the same question shows to be over.
_UNANSWERED = "('model_error', 'unsupported')"

_RUNS = f"""
SELECT run.id AS run, model.id AS model, protocol.benchmark, {_PROTOCOL} AS protocol,
  run.repeats, protocol.question_limit, run.origin, run.started_at, run.finished_at,
  run.runner, run.engine, json_extract(run.judge, '$.id') AS judge, run.sampling,
  run.evalsite_version
FROM run
JOIN model ON model.hash = run.model
JOIN protocol ON protocol.hash = run.protocol
WHERE run.id NOT IN (SELECT key FROM void)
"""

_QUESTIONS = f"""
SELECT protocol.benchmark, {_PROTOCOL} AS protocol, question.id, question.category,
  question.language, question.cluster, question.tags, question.text AS question, question.options,
  question.reference, listed.not_evaluable, question.closed, question.withheld, question.tools
FROM protocol
CROSS JOIN protocol_question AS listed ON listed.protocol = protocol.hash
CROSS JOIN question ON question.hash = listed.question
WHERE protocol.hash IN (SELECT protocol FROM run WHERE id NOT IN (SELECT key FROM void))
"""

# Each result under its newest run, with all the runs whose failures bear on it.
_NEWEST_RUNS = f"""
SELECT *, row_number() OVER (
    PARTITION BY model, benchmark ORDER BY is_part, is_unfinished_import, started_at DESC, run DESC
  ) = 1 AS latest
FROM (
  SELECT run.id AS run, model.id AS model, protocol.benchmark, {_PROTOCOL} AS protocol,
    run.repeats, run.started_at, protocol.grader,
    protocol.question_limit IS NOT NULL
      OR json_extract(run.description, '$.imported.coverage') IS 'part' AS is_part,
    json_extract(run.description, '$.imported.complete') IS 0 AS is_unfinished_import,
    model.hash AS model_hash, protocol.hash AS protocol_hash,
    json_group_array(run.id) OVER (PARTITION BY run.model, run.protocol) AS runs,
    row_number() OVER (
      PARTITION BY run.model, run.protocol, run.repeats ORDER BY run.started_at DESC, run.id DESC
    ) AS age
  FROM run
  JOIN model ON model.hash = run.model
  JOIN protocol ON protocol.hash = run.protocol
  WHERE run.id NOT IN (SELECT key FROM void)
)
WHERE age = 1
"""

# The prompt is the question's, or for an imported answer the first of its turns.
# json_patch leaves out the keys that are null.
_TRANSCRIPT = """
SELECT json_group_array(json_patch(
  json_object('role', role, 'content', content),
  json_object('tool_calls', json(calls), 'tool_call_id', call_id)
)) FROM (
  SELECT json_extract(value, '$.role') AS role, json_extract(value, '$.content') AS content,
    json_extract(value, '$.tool_calls') AS calls, json_extract(value, '$.tool_call_id') AS call_id
  FROM json_each(question.prompt)
  UNION ALL
  SELECT 'assistant', reply.text, reply.tool_calls, NULL
  WHERE answer.turns IS NULL AND reply.text IS NOT NULL
  UNION ALL
  SELECT replace(said.key, 'reply', 'assistant'), coalesce(given.text, said.value),
    coalesce(given.tool_calls, json_extract(turn.value, '$.tool_calls')),
    json_extract(turn.value, '$.tool_call_id')
  FROM json_each(answer.turns) AS turn CROSS JOIN json_each(turn.value) AS said
  LEFT JOIN reply AS given ON said.key = 'reply' AND given.hash = said.value
  WHERE said.key IN ('reply', 'system', 'user', 'assistant', 'tool')
)
"""

# The rules are those of `queries.outcomes`, `queries.failures` and `board.results.stored`.
# CROSS JOIN fixes the order, so that a filter on model or benchmark is met before any answer.
_ANSWERS = f"""
WITH RECURSIVE repeats(repeat) AS (
  SELECT 0 UNION ALL
  SELECT repeat + 1 FROM repeats WHERE repeat + 1 < (SELECT max(repeats) FROM run)
)
SELECT result.model, result.benchmark, question.id, repeats.repeat, question.category,
  CASE
    WHEN listed.not_evaluable IS NOT NULL THEN 'not_evaluable'
    WHEN suspect.cause IS NOT NULL THEN 'model_error'
    WHEN grade.status IS NOT NULL THEN grade.status
    WHEN failure.status IN {_UNANSWERED} AND answer.hash IS NOT NULL THEN 'pending'
    ELSE coalesce(failure.status, 'pending')
  END AS status,
  grade.score, grade.label, grade.measures, question.text AS question, question.reference,
  reply.text AS reply, reply.reasoning, grade.extracted, grade.rule, grade.reasons,
  coalesce(listed.not_evaluable, suspect.cause, CASE
    WHEN failure.status NOT IN {_UNANSWERED} OR answer.hash IS NULL THEN failure.message
  END) AS error,
  reply.finish_reason, answer.prompt_tokens, answer.completion_tokens, answer.seconds,
  answer.replied_at, ({_TRANSCRIPT}) AS transcript, question.closed, question.withheld,
  result.protocol, result.run, result.latest, question.tools, reply.tool_calls, reply.logprobs
FROM ({_NEWEST_RUNS}) AS result
CROSS JOIN repeats ON repeats.repeat < result.repeats
CROSS JOIN protocol_question AS listed ON listed.protocol = result.protocol_hash
  AND (listed.not_evaluable IS NULL OR repeats.repeat = 0)
LEFT JOIN question ON question.hash = listed.question
LEFT JOIN answer ON answer.rowid = (
  SELECT given.rowid FROM answer AS given
  LEFT JOIN grade ON grade.answer = given.hash AND grade.grader = result.grader
    AND grade.hash NOT IN (SELECT key FROM void)
  WHERE given.question = listed.question AND given.model = result.model_hash
    AND given.repeat = repeats.repeat AND listed.not_evaluable IS NULL
    AND given.hash NOT IN (SELECT key FROM void)
  ORDER BY given.hash IN (SELECT answer FROM suspect), grade.rowid IS NULL, given.replied_at,
    given.hash
  LIMIT 1
)
LEFT JOIN suspect ON suspect.answer = answer.hash AND suspect.protocol = result.protocol_hash
LEFT JOIN grade ON grade.rowid = (
  SELECT given.rowid FROM grade AS given
  WHERE given.answer = answer.hash AND given.grader = result.grader
    AND suspect.cause IS NULL AND given.hash NOT IN (SELECT key FROM void)
  ORDER BY given.created_at LIMIT 1
)
LEFT JOIN reply ON reply.hash = answer.reply
LEFT JOIN failure ON failure.rowid = CASE WHEN grade.rowid IS NULL THEN (
  SELECT met.rowid FROM json_each(result.runs) AS tried
  CROSS JOIN failure AS met ON met.run = tried.value
    AND met.question = listed.question AND met.repeat = repeats.repeat
  ORDER BY met.created_at DESC, met.run DESC LIMIT 1
) END
"""

_COUNTS = ", ".join(
    f"sum(status = '{status}') AS {status}" for status in (*FAULTS, *UNGRADED, "not_evaluable")
)
_RESULTS = f"""
SELECT model, benchmark, avg(score) AS mean,
  count(score) > 0 AND count(score) = sum(status != 'not_evaluable') AS complete,
  sum(repeat = 0) AS questions, count(score) AS graded, {_COUNTS},
  sum(prompt_tokens) AS prompt_tokens, sum(completion_tokens) AS completion_tokens,
  protocol, run, latest
FROM answers
GROUP BY model, benchmark, protocol, run, latest
"""

VIEWS = {"runs": _RUNS, "questions": _QUESTIONS, "answers": _ANSWERS, "results": _RESULTS}


def create_views(connection: Connection) -> None:
    for name, query in VIEWS.items():
        connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")


def drop_views(connection: Connection) -> None:
    for name in VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
