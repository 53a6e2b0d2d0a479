"""Point clouds: streaming, ground and terrain."""
