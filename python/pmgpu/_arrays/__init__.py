"""Arrays: reading, indexing, assigning, and their memory as other libraries take it."""
