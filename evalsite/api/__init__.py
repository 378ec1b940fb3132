"""The public Python interface, whose names `evalsite` itself exports."""
