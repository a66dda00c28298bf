"""Which dumps a model holds, and what has landed since."""
