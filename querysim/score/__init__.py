"""How a query becomes a vector, and a pair a score."""
