"""A simulated maize trial with known truth."""
