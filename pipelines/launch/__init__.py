"""How a job gets to its runner and back."""
