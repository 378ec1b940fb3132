"""The news: what `build`, `release` and `publish` say will change for readers."""
