"""Rendering releases in a scratch folder, unless the built site already has them up to date."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evalsite.board.releases.view import ReleaseView
from evalsite.config.schema import SiteSettings
from evalsite.core.hashing import digest, sha256
from evalsite.site.build.contents import CONTENTS, ReleaseContents
from evalsite.site.build.page_inputs import PageInputs, page_inputs
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.build.size_budget import Size
from evalsite.site.cache import BuildCache, file_hashes, renderer_hash
from evalsite.site.charts.charts import Charts
from evalsite.site.pages.own_pages import OwnFiles, arrange_by_language
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.site.transcripts.files import transcript_paths
from evalsite.util.files import file_hash, files_in


@dataclass(frozen=True)
class RenderJob:
    """Everything needed to render one release. `build` and `verify` both render through it."""

    release: ReleaseView
    inputs: PageInputs
    summary: ReleaseSummary
    is_preview: bool

    @cached_property
    def digest(self) -> str:
        """Hash of everything that decides the release's files, used as its cache key."""
        # As text, because the order of categories and metrics shows on the pages.
        board = json.dumps(self.release.board.model_dump(mode="json"))
        inputs, files = sha256(self.inputs.as_bytes()), file_hashes(self.release.files)
        return digest([inputs, board, files, self.summary.model_dump(), self.is_preview])

    def render(self, own_files: OwnFiles, charts: Charts, project: Path) -> ReleaseContents:
        """Render the release into `project/site`, and return the contents.json that it needs."""
        from evalsite.site.build.mkdocs_project import render_release

        render_release(self.release, self.inputs, self.is_preview, own_files, charts, project)
        return ReleaseContents(
            release=self.release.name,
            inputs=self.digest,
            is_preview=self.is_preview,
            summary=self.summary,
            files={file: file_hash(project / "site" / file) for file in files_in(project / "site")},
            transcripts=sorted(transcript_paths([self.release])),
        )


class ReleaseBuilder:
    """Renders each release on demand, unless the built site already has it up to date."""

    def __init__(
        self,
        summaries: Sequence[ReleaseSummary],
        settings: SiteSettings,
        own_files: Mapping[str, bytes],
        is_preview: bool,
        public: PublicFolder,
        scratch: Path,
    ) -> None:
        self._summaries = {each.name: each for each in summaries}
        self._settings = settings
        self._own_pages, self._own_files = arrange_by_language(own_files, settings)
        self._is_preview = is_preview
        self._public = public
        self._charts = Charts(BuildCache.in_scratch(scratch, renderer_hash()))
        self._projects = scratch / "projects"
        self._rendered: dict[str, str] = {}  # the digest of the job that each project holds
        for project in list(self._projects.glob("*")):
            if project.name not in self._summaries:
                shutil.rmtree(project)

    def size(self, release: ReleaseView) -> Size:
        """The size of the release's folder, which is rendered first if need be."""
        folder = self.folder(release)
        contents = ReleaseContents.model_validate_json((folder / CONTENTS).read_bytes())
        return Size.of(folder / file for file in (CONTENTS, *contents.files))

    def digest(self, release: ReleaseView) -> str:
        """Hash of everything that the release's files are rendered from."""
        return self._job(release).digest

    def folder(self, release: ReleaseView) -> Path:
        """The release's folder in the built site if up to date, else a temporary rendering."""
        job, name = self._job(release), release.name
        if self._public.is_current(name, job.digest):
            return self._public.path / name
        project = self._projects / name
        if self._rendered.get(name) != job.digest:
            contents = job.render(self._own_files, self._charts, project)
            (project / "site" / CONTENTS).write_bytes(contents.as_bytes())
            self._rendered[name] = job.digest
        return project / "site"

    def _job(self, release: ReleaseView) -> RenderJob:
        manifests = {name: each.manifest for name, each in self._summaries.items()}
        inputs = page_inputs(release, self._settings, self._own_pages, manifests)
        return RenderJob(release, inputs, self._summaries[release.name], self._is_preview)
