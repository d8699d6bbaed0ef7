"""The `qbm` command. What is slow to load, such as the specs, the store and the engine, is imported late."""
