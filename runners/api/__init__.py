"""The runners for APIs, with their providers, settings and response formats."""
