"""The plug-in and the Bayesian classifier as the training set shrinks, and their speed beside scikit-learn's.

python benchmarks/classifier.py
"""

import timeit
from contextlib import suppress

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler

import derive
from derive.classifier import Classifier

PLUG_IN = "x ~ MvNormal(mu, cov=Sigma)"
DATA = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True), "digits": load_digits(return_X_y=True)}
SHARES, SPLITS = (0.7, 0.3, 0.15, 0.06), 20


def scores(classifier, X, y, share):
    """Mean accuracy and log loss on the held-out rows, over the splits on which the classifier can be fitted."""
    found = []
    for train, test in StratifiedShuffleSplit(SPLITS, train_size=share, random_state=0).split(X, y):
        scaled = StandardScaler().fit(X[train]).transform(X)
        with suppress(derive.InputError):
            chances = classifier.fit(scaled[train], y[train]).predict_proba(scaled[test])
            found.append((accuracy_score(y[test], chances.argmax(axis=1)), log_loss(y[test], chances)))
    if not found:
        return "no estimate | -"
    accuracy, loss = np.mean(found, axis=0)
    return f"{accuracy:.3f}{f' ({len(found)} splits)' * (len(found) < SPLITS)} | {loss:.2f}"


def learning_curves():
    print("| Data | Rows | Plug-in accuracy | Plug-in log loss | Bayesian accuracy | Bayesian log loss |")
    print("| --- " * 6 + "|")
    for name, (X, y) in DATA.items():
        for share in SHARES:
            cells = (scores(classifier, X, y, share) for classifier in (Classifier(PLUG_IN), Classifier()))
            print(f"| {name} | {int(share * len(X))} | {' | '.join(cells)} |")


def milliseconds(classifiers, X):
    """The best of many rounds, taken in turn so that a busy spell falls on all alike."""
    rounds = [[timeit.timeit(lambda c=c: c.predict_proba(X), number=1) for c in classifiers] for _ in range(40)]
    return 1e3 * np.min(rounds, axis=0)


def speeds():
    digits = PCA(30, svd_solver="full").fit_transform(DATA["digits"][0]), DATA["digits"][1]
    large = make_classification(50_000, 50, n_informative=50, n_redundant=0, n_classes=5, random_state=0)
    workloads = {"iris": DATA["iris"], "wine": DATA["wine"], "digits, 30 components": digits, "synthetic": large}
    print("\n| Data | Shape | scikit-learn, ms | Plug-in, ms | Ratio | Bayesian, ms | Largest gap in a probability |")
    print("| --- " * 7 + "|")
    for name, (X, y) in workloads.items():
        fitted = [each.fit(X, y) for each in (QuadraticDiscriminantAnalysis(), Classifier(PLUG_IN), Classifier())]
        peer, plug_in, bayesian = milliseconds(fitted, X)
        gap = np.abs(fitted[0].predict_proba(X) - fitted[1].predict_proba(X)).max()
        times = f"{peer:.2f} | {plug_in:.2f} | {peer / plug_in:.1f} | {bayesian:.2f}"
        print(f"| {name} | {len(X)} × {X.shape[1]} | {times} | {gap:.0e} |")


if __name__ == "__main__":
    learning_curves()
    speeds()
