"""Where a reader reports a wrong grade."""

from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from evalsite.config.schema import SiteSettings


@dataclass(frozen=True)
class ReportForm:
    """A link is `before_title`, the title, `before_body` and the body, with both texts quoted."""

    before_title: str
    before_body: str

    def link(self, title: str, body: str) -> str:
        title, body = (quote(text, safe="", errors="replace") for text in (title, body))
        return f"{self.before_title}{title}{self.before_body}{body}"


def report_form(settings: SiteSettings) -> ReportForm | None:
    if not (address := settings.report_url or _new_github_issue(settings.url)):
        return None
    title, body = "title", "body"
    if address.startswith("mailto:"):
        title = "subject"
    elif "/-/issues/" in address or "gitlab" in urlsplit(address).netloc:
        title, body = "issue%5Btitle%5D", "issue%5Bdescription%5D"
    return ReportForm(f"{address}{'&' if '?' in address else '?'}{title}=", f"&{body}=")


def _new_github_issue(site_url: str | None) -> str | None:
    parts = urlsplit(site_url or "")
    owner, _, domain = (parts.hostname or "").partition(".")
    if domain != "github.io":
        return None
    repository = parts.path.strip("/").partition("/")[0] or parts.hostname
    return f"https://github.com/{owner}/{repository}/issues/new"
