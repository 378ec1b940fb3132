"""evalsite.toml: `schema` declares its settings, and the other modules load and check them."""
