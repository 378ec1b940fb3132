"""The ways in which a runner can fail to give a reply."""


class RequestFailed(Exception):
    """One request failed, retries included. Other requests may still succeed."""


class Unsupported(Exception):
    """The model or its server cannot take this kind of request, such as one with tools."""


class ModelUnusable(Exception):
    """No request can succeed until the user acts. The message names the cause and the remedy."""


class ReplyMissing(Exception):
    """A reply has not been collected yet, as when a replay file lacks its row."""


class NotSent(Exception):
    """A request was not sent, or not retried, because the run is stopping."""
