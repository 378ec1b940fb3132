"""Charts as inline SVG. They hold only names and numbers, so all languages share them."""
