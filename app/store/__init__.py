"""The SQL store, which holds all the state that the API and the workers share.

A function that takes a `Connection` runs inside its caller's transaction. Statements that every job or every
poll needs are built once, as constants: building one costs SQLAlchemy more than running it.
"""
