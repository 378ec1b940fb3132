"""The HTTP client of all runners: retries, rate limits, replicas and proxies."""
