"""The three networks and their training. Only `network` and `search` load without torch."""
