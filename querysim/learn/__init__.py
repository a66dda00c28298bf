"""How text becomes counts, and counts become vectors. No Beam: the transforms call these."""
