"""The replicas of one model: load balancing, failover, and the proxy for each address."""

import logging
from collections.abc import Sequence
from ipaddress import ip_address
from time import monotonic
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from runners.errors import ModelUnusable
from runners.secrets import is_http_address, public_address

FAILURES_BEFORE_REST = 5
FIRST_REST = 1.0
LONGEST_REST = 30.0
NOTICEABLE_PAUSE = 10.0
LONGEST_PAUSE = 600.0

log = logging.getLogger(__name__)


class Replica:
    """One server of a model, with its load and its recent failures."""

    def __init__(self, base_url: str) -> None:
        self.address = public_address(base_url)
        # Looked up once: aiohttp's `trust_env` would do so in a thread for every request.
        self.proxy = proxy_for(base_url)
        self.in_flight = 0
        self.paused_until = 0.0  # as the server asked
        self.last_chosen = 0
        self.failures_in_a_row = 0
        self.rest = 0.0  # how long it is left alone between tries, once it counts as down
        self.resting_until = 0.0
        self.is_checked = False  # it has listed the model since it was last down
        self._pause_reason = ""
        self._base_url = urlsplit(base_url)
        self._urls: dict[str, URL] = {}

    def url(self, path: str) -> URL:
        if path not in self._urls:
            whole = f"{self._base_url.path.rstrip('/')}/{path}"
            self._urls[path] = URL(self._base_url._replace(path=whole).geturl())
        return self._urls[path]

    def pause(self, seconds: float, reason: str) -> None:
        """Send this replica nothing for `seconds`, as its Retry-After header asked."""
        if NOTICEABLE_PAUSE < seconds <= LONGEST_PAUSE and self.paused_until < monotonic():
            log.info("%s asks for a pause of %.0f s.", self.address, seconds)
        if seconds:
            self.paused_until = max(self.paused_until, monotonic() + seconds)
            self._pause_reason = reason.rstrip(".")

    def is_away(self, now: float) -> bool:
        """Whether the replica has asked for a pause that is too long to wait for."""
        return self.paused_until - now > LONGEST_PAUSE

    def seconds_to_wait(self) -> float:
        """Seconds left of the replica's pause. Raises `ModelUnusable` if that is too long."""
        now = monotonic()
        if self.is_away(now):
            raise ModelUnusable(
                f"{self.address} answered {self._pause_reason}, and asks for a pause of "
                f"{(self.paused_until - now) / 60:,.0f} minutes. Run again after that."
            )
        return self.paused_until - now

    def is_usable(self, now: float) -> bool:
        """Whether to send it a request. A replica that is down gets one at a time, as a probe."""
        return not self.rest or (now >= self.resting_until and not self.in_flight)


class Replicas:
    """All servers of one model."""

    def __init__(self, base_urls: Sequence[str]) -> None:
        self.all = [Replica(url) for url in base_urls]
        self._choices = 0

    def choose(self, avoided: Replica | None) -> Replica:
        """The least busy working replica. `avoided` has just failed this request."""
        if len(self.all) == 1:
            return self.all[0]
        now = monotonic()
        chosen = min(
            self.all,
            key=lambda replica: (
                replica.is_away(now),
                not replica.is_usable(now),
                max(replica.paused_until, now),
                replica is avoided,
                replica.in_flight,
                replica.last_chosen,
            ),
        )
        chosen.last_chosen = self._choices = self._choices + 1
        return chosen

    def can_do_without(self, replica: Replica) -> bool:
        """Whether this replica is down and another is up."""
        now = monotonic()
        others = (other for other in self.all if other is not replica)
        is_down = bool(replica.rest) or replica.is_away(now)
        return is_down and any(not (other.rest or other.is_away(now)) for other in others)

    def note_answer(self, replica: Replica) -> None:
        if replica.rest and len(self.all) > 1:
            log.info("%s answers again.", replica.address)
        replica.failures_in_a_row, replica.rest = 0, 0

    def note_failure(self, replica: Replica, problem: str, *, is_lasting: bool) -> None:
        replica.failures_in_a_row += 1
        if not is_lasting and replica.failures_in_a_row < FAILURES_BEFORE_REST:
            return
        was_up, replica.is_checked = not replica.rest, False
        if was_up or monotonic() >= replica.resting_until:
            replica.rest = min(LONGEST_REST, 2 * replica.rest or FIRST_REST)
            replica.resting_until = monotonic() + replica.rest
        if was_up and self.can_do_without(replica):
            log.warning(
                "%s does not answer (%s). The other replicas take its share until it is back.",
                replica.address,
                problem.rstrip("."),
            )


def proxy_for(url: str) -> str | None:
    """The proxy that the environment or the system names for a URL, if any."""
    parts = urlsplit(url)
    if _is_loopback(parts.hostname or ""):
        return None
    proxies = getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(parts.netloc):
        return None
    proxy = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    if not is_http_address(proxy):
        raise ModelUnusable(
            f"{scheme.upper()}_PROXY is no HTTP proxy's address, and other kinds such as SOCKS are "
            f"not supported. Set {parts.scheme.upper()}_PROXY to http://HOST:PORT, or add "
            f"{parts.hostname} to NO_PROXY."
        )
    return proxy


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
