"""Finds rules in what people typed and what their results said.

`typed` holds the log. Each of `respellings`, `amounts`, `acronyms` and `substitutes` proposes one
kind of rule from it, `choice` settles their conflicts, and `mined` runs it all on a model's counts.
"""
