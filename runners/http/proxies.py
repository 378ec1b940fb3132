"""The proxy that the environment or the system names for an address."""

from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from runners.errors import ModelUnusable


def proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's `trust_env` does it in a thread for every request."""
    parts = urlsplit(url)
    if _is_loopback(parts.hostname or ""):
        return None
    proxies = getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(parts.netloc):
        return None
    proxy = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    if not _is_http_address(proxy):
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


def _is_http_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
