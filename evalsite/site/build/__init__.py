"""Building the site's folder: what to render, what to reuse, and keeping within size limits."""
