"""The site's wording in each language."""
