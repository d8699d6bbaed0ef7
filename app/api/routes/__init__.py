"""A router for each resource.

A handler opens its own transaction and closes it before it waits: a dependency that held a connection
would let the thread pool and the connection pool deadlock each other.
"""
