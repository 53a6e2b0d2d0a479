"""The recipes of five papers, each beside simpler methods on the same folds."""
