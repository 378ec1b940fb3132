"""The one HTTP client: retries, pacing, replicas and proxies."""
