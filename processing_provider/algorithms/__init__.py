"""One module per algorithm: its parameters, help and outputs, and the engine function that does the work."""
