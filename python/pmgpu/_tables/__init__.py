"""Tables, their queries, and Arrow."""
