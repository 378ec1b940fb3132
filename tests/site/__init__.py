"""A package, so that Chromium and its event loop end when the last of these tests does."""
