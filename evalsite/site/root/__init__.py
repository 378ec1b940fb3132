"""The files above the release folders: redirects, `latest/`, the feed and the 404 page."""
