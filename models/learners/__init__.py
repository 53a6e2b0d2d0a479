"""Learners of one number from a matrix of features, each tuned on grouped inner folds."""
