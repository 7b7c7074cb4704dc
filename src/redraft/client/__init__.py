"""Starting, following and managing runs. Everything here runs on the engine loop (see `redraft.system.threads`)."""
