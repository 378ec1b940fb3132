"""The ways in which a runner can fail to give a reply."""


class RequestFailed(Exception):
    """One request failed, retries included. Other requests may still succeed."""


class ModelUnusable(Exception):
    """No request can succeed until the user acts. The message names the cause and the remedy."""


class ReplyMissing(Exception):
    """A reply has not been collected yet, as when a replay file lacks its row."""


class NotSent(Exception):
    """A request was not sent, or not retried, because the run is stopping."""
