"""Questions: their files, their pinned downloads, and samples of them."""
