"""Reading users' data in child processes, so that none of it can stall, exhaust or crash the API."""
