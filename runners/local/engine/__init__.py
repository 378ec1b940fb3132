"""Starting and ending an inference engine's process, and explaining its failures."""
