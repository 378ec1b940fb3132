"""What a failure comes to, and what to tell the user."""

import aiohttp

from runners.conversation import Reply
from runners.errors import ModelUnusable, RequestFailed
from runners.http.api_errors import REMEDIES, ApiError, Cause, Rejected
from runners.http.replicas import Replica
from runners.secrets import public_address

NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


class Unreachable(ModelUnusable):
    """No connection could be made."""


def final_outcome(replica: Replica, error: ApiError) -> Reply:
    if error.cause is Cause.FILTERED:
        return Reply("", "refused")
    if error.cause is Cause.TOO_LONG:
        return Reply("", "too_long")
    if error.cause is Cause.BAD_REQUEST:
        raise RequestFailed(error.message)
    raise unusable(replica, error)


def unusable(replica: Replica, error: ApiError) -> ModelUnusable:
    said = error.message.rstrip(".")
    remedy = error.remedy or REMEDIES[error.cause]
    return Rejected(f"{replica.address} answered {said}. {remedy}", error)


def unreachable(replica: Replica, error: aiohttp.ClientError) -> Unreachable:
    if replica.proxy and isinstance(error, aiohttp.ClientHttpProxyError):
        return proxy_refuses(replica.proxy, error.status)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return Unreachable(
            f"cannot trust {replica.address} ({error.certificate_error}). If your organization "
            "signs its own certificates, name their file in SSL_CERT_FILE."
        )
    reason = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else "timed out"
    why = "connection refused" if isinstance(reason, ConnectionRefusedError) else reason
    if replica.proxy and not isinstance(error, aiohttp.ClientSSLError):
        return Unreachable(
            f"cannot reach the proxy {public_address(replica.proxy)} ({why}). Correct HTTPS_PROXY "
            "or HTTP_PROXY, or add the model's host to NO_PROXY."
        )
    return Unreachable(
        f"cannot reach {replica.address} ({why}). Start the server, or correct the address."
    )


def proxy_refuses(proxy: str, status: int) -> Unreachable:
    return Unreachable(
        f"the proxy {public_address(proxy)} answered HTTP {status}. Check the model's address, "
        "and the user and password in HTTPS_PROXY or HTTP_PROXY."
    )
