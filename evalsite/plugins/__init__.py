"""Loading plugins, and the contract that every benchmark and runner obeys, built in or not."""
