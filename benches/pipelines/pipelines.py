"""Three scikit-learn pipelines with conditional spaces, on data that comes with scikit-learn.

Run as `pipelines.py NAME SEED`, it is an evaluator for Archipel. The seed picks the folds.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets, linear_model, neighbors, preprocessing, svm, tree
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner
from runner import Json

SCALERS = {
    "none": preprocessing.FunctionTransformer,
    "standard": preprocessing.StandardScaler,
    "range": preprocessing.MinMaxScaler,
}
# Without a limit, a few corners of each space take minutes.
ITERATIONS = 3000


def parameter(when: Json, **keys: object) -> Json:
    return keys | ({"when": when} if when else {})


def choice(*choices: object, **when: list[object]) -> Json:
    return parameter(when, choices=list(choices))


def ratio(low: float, high: float, **when: list[object]) -> Json:
    return parameter(when, min=low, max=high, log=True)


def count(low: int, high: int, **when: list[object]) -> Json:
    return parameter(when, min=low, max=high, type="int")


def taken(values: Json, *names: str) -> Json:
    return {name: values[name] for name in names if name in values}


def digits(values: Json) -> list[Any]:
    model = KernelRidge(**taken(values, "kernel", "alpha", "gamma", "degree", "coef0"))
    return [PCA(values["components"]), model] if values["reduce"] else [model]


def digit_data() -> tuple[Any, Any]:
    """A column for each digit, which is 100 where the picture shows it."""
    rows, truth = datasets.load_digits(return_X_y=True)
    return rows, 100 * np.eye(10)[truth]


def cancer(values: Json) -> list[Any]:
    models = {
        "logistic": linear_model.LogisticRegression,
        "neighbours": neighbors.KNeighborsClassifier,
        "tree": lambda **keys: tree.DecisionTreeClassifier(random_state=0, **keys),
    }
    names = ("C", "n_neighbors", "weights", "max_depth", "min_samples_leaf")
    model = models[values["model"]](**taken(values, *names))
    return [SelectKBest(k=values["features"]), model] if values["select"] else [model]


def friedman(values: Json) -> list[Any]:
    models = {
        "net": linear_model.ElasticNet,
        "svr": lambda **keys: svm.SVR(max_iter=ITERATIONS, **keys),
        "neighbours": neighbors.KNeighborsRegressor,
    }
    names = ("alpha", "l1_ratio", "kernel", "C", "epsilon", "gamma", "n_neighbors")
    model = models[values["model"]](**taken(values, *names))
    selection = SelectKBest(f_regression, k=values.get("features", "all"))
    return [selection, preprocessing.PolynomialFeatures(values.get("power", 1)), model]


class Pipeline(NamedTuple):
    """A parameter comes after those that its condition names."""

    space: Json
    steps: Callable[[Json], list[Any]]
    data: Callable[[], tuple[Any, Any]]
    loss: Callable[[Any, Any], float]
    predict: str = "predict"


PIPELINES = {
    "digits": Pipeline(
        {
            "scaler": choice(*SCALERS),
            "reduce": choice(False, True),
            "components": count(2, 60, reduce=[True]),
            "kernel": choice("linear", "rbf", "poly", "laplacian"),
            "alpha": ratio(1e-5, 1e3),
            "gamma": ratio(1e-5, 10, kernel=["rbf", "poly", "laplacian"]),
            "degree": count(2, 5, kernel=["poly"]),
            "coef0": ratio(1e-2, 10, kernel=["poly"]),
        },
        digits,
        digit_data,
        root_mean_squared_error,
    ),
    "cancer": Pipeline(
        {
            "scaler": choice(*SCALERS),
            "select": choice(False, True),
            "features": count(1, 30, select=[True]),
            "model": choice("logistic", "neighbours", "tree"),
            "C": ratio(1e-4, 1e4, model=["logistic"]),
            "n_neighbors": count(1, 60, model=["neighbours"]),
            "weights": choice("uniform", "distance", model=["neighbours"]),
            "max_depth": count(1, 12, model=["tree"]),
            "min_samples_leaf": count(1, 50, model=["tree"]),
        },
        cancer,
        lambda: datasets.load_breast_cancer(return_X_y=True),
        lambda truth, guess: 100 * log_loss(truth, guess),
        "predict_proba",
    ),
    "friedman": Pipeline(
        {
            "scaler": choice(*SCALERS),
            "select": choice(False, True),
            "features": count(1, 12, select=[True]),
            "model": choice("net", "svr", "neighbours"),
            "power": count(1, 2, model=["net"]),
            "alpha": ratio(1e-4, 100, model=["net"]),
            "l1_ratio": ratio(0.01, 1, model=["net"]),
            "kernel": choice("linear", "rbf", model=["svr"]),
            "C": ratio(1e-2, 1e4, model=["svr"]),
            "epsilon": ratio(0.01, 10, model=["svr"]),
            "gamma": ratio(1e-4, 10, kernel=["rbf"]),
            "n_neighbors": count(1, 60, model=["neighbours"]),
        },
        friedman,
        lambda: datasets.make_friedman1(400, 12, noise=0.3, random_state=0),
        lambda truth, guess: 10 * root_mean_squared_error(truth, guess),
    ),
}


def objective(name: str, seed: int) -> Callable[[Json], float]:
    """The loss over three folds of up to 600 rows."""
    pipeline = PIPELINES[name]
    rows, truth = (part[:600] for part in pipeline.data())
    folds = list(KFold(3, shuffle=True, random_state=seed).split(rows))

    def loss(values: Json) -> float:
        losses = []
        for train, test in folds:
            model = make_pipeline(SCALERS[values["scaler"]](), *pipeline.steps(values))
            with warnings.catch_warnings(action="ignore"):
                model.fit(rows[train], truth[train])
                guess = getattr(model, pipeline.predict)(rows[test])
            losses.append(pipeline.loss(truth[test], guess))
        return float(np.mean(losses))

    return loss


if __name__ == "__main__":
    score = objective(sys.argv[1], int(sys.argv[2]))
    runner.serve(lambda request: {"score": score(request["parameters"])})
