"""Tables that people type or download."""
