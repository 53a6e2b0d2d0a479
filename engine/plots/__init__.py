"""Plot outlines: laying them out, aligning them and cutting flights by them."""
