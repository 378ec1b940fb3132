"""Migration to format 2: reasoning tokens, tool calls, reply sources, restrictions and history."""

import sqlalchemy as sa
from alembic import op

from evalsite.store.migrations.format_2_history import add_history

revision = "2"
down_revision = "1"

# A judge's replies belong to the run of the model that it judged.
_RUNNER_CODE = """
UPDATE reply SET runner_code = (
  SELECT CASE WHEN run.model = reply.model
    THEN json_extract(run.runner_settings, '$.plugin_source')
    ELSE json_extract(run.judge, '$.runner_settings.plugin_source') END
  FROM run WHERE run.id = reply.run
)
WHERE model IN (SELECT hash FROM model WHERE json_extract(identity, '$.plugin') IS NOT NULL)
"""
# The only sign that the board listed its models, or benchmarks, is that some runs had an entry.
_UNLISTED = """
INSERT INTO restriction
SELECT 'model', model.id, 'unlisted', '' FROM run JOIN model ON model.hash = run.model
WHERE NOT model_configured AND origin != 'imported' AND EXISTS (
  SELECT 1 FROM run WHERE model_configured AND json_extract(sweep, '$.had_entry') IS NOT 0
)
UNION
SELECT 'benchmark', benchmark, 'unlisted', '' FROM run JOIN protocol ON protocol.hash = run.protocol
WHERE NOT benchmark_configured AND origin != 'imported' AND EXISTS (
  SELECT 1 FROM run WHERE benchmark_configured AND origin != 'imported'
)
"""


def upgrade() -> None:
    op.add_column("reply", sa.Column("reasoning_tokens", sa.Integer()))
    op.add_column("reply", sa.Column("tool_calls", sa.JSON(none_as_null=True)))
    op.add_column("reply", sa.Column("room", sa.Integer()))
    op.add_column("reply", sa.Column("runner_code", sa.String()))
    op.add_column("reply", sa.Column("provider_data", sa.JSON(none_as_null=True)))
    op.add_column("reply", sa.Column("logprobs", sa.JSON(none_as_null=True)))
    op.add_column("question", sa.Column("tools", sa.JSON(none_as_null=True)))
    op.add_column("question", sa.Column("shown", sa.JSON(none_as_null=True)))
    op.add_column("question", sa.Column("context", sa.String()))
    op.execute(_RUNNER_CODE)
    op.drop_index("ix_reply_served_model", "reply")
    op.create_index(
        "ix_reply_source", "reply", ["model", "served_model", "runner_code", "created_at"]
    )
    op.create_index(
        "ix_reply_with_room", "reply", ["model"], sqlite_where=sa.text("room IS NOT NULL")
    )
    op.add_column("answer", sa.Column("hosted_by", sa.String()))
    op.add_column("grade", sa.Column("judged_by", sa.String()))
    op.create_table(
        "discard",
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("hash", "run"),
    )
    op.create_table(
        "suspect",
        sa.Column("answer", sa.String(), nullable=False),
        sa.Column("protocol", sa.String(), nullable=False),
        sa.Column("cause", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["answer"], ["answer.hash"]),
        sa.ForeignKeyConstraint(["protocol"], ["protocol.hash"]),
        sa.PrimaryKeyConstraint("answer", "protocol"),
    )
    op.create_table(
        "restriction",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("rule", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name", "rule", "value"),
    )
    op.execute(_UNLISTED)
    op.create_table(
        "pin",
        sa.Column("benchmark", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("content", sa.String(), nullable=False),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("benchmark", "subject", "id", "content"),
    )
    add_history()
    op.add_column("grade", sa.Column("baseline_answer", sa.String()))
    has_one = sa.text("baseline_answer NOT NULL")
    op.create_index("ix_grade_against", "grade", ["baseline_answer"], sqlite_where=has_one)
