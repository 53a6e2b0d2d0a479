"""Tree learners."""

from sklearn.ensemble import RandomForestRegressor

from .folds import Data
from .predictors import Pipeline, Predictor, Standardise, Trees

TREES = 200


def forest(data: Data) -> Predictor:
    """Breiman's random forest, with a third of the features tried at each split."""
    scaling = Standardise.fit(data.x)
    fitted = RandomForestRegressor(TREES, max_features=1 / 3, random_state=data.seed).fit(scaling.apply(data.x), data.y)
    return Pipeline(scaling, Trees.of(fitted.estimators_, 1 / TREES))
