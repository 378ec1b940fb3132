"""What the Python functions return.

docs/reference/python.md says which of their attributes are public.
"""

from evalsite.board.selection import Summary as Summary
from evalsite.board.types import Result as Result
from evalsite.evaluate.plan.estimate import Estimate as Estimate
from evalsite.evaluate.run.report import RunReport as RunReport
from evalsite.publishing.build.building import Build as Build
from evalsite.publishing.upload.sending import Publication as Publication
