"""A model behind HTTP: `querysim serve`."""
