"""Small cohorts whose resamples often have no estimate."""

import numpy as np

from tests.plans import categorical, spline

KINDS = ("rare level", "one event", "small strata", "outliers", "few events", "strong", "skewed spline", "everything")


def awkward_model(kind, seed):
    """Columns, terms and options."""
    random = np.random.default_rng([KINDS.index(kind), seed])
    n = int(random.choice([15, 30, 60, 150, 500]))
    x, other, group = random.normal(size=n), random.normal(size=n), random.integers(0, 2, n)
    time = random.exponential(np.exp(-(6 if kind == "strong" else 0.7) * x))
    status = random.random(n) < (6 / n if kind == "few events" else 0.7)
    if seed % 2:
        time = np.ceil(time.argsort().argsort() / n * 8 + 0.01)
    terms, options = ["x", "other", categorical("group")], {"ties": random.choice(["efron", "breslow"]).item()}
    if kind in ("rare level", "everything"):
        group[: random.integers(2, 5)] = 2
    if kind == "one event":
        group[:8], status[:8] = 2, np.arange(8) == 0
    if kind in ("small strata", "everything"):
        options["strata"] = "site"
    if kind == "outliers":
        other[: random.integers(1, 3)] *= 10.0 ** random.integers(1, 6)
    if kind == "skewed spline":
        other, terms[1] = np.exp(2 * other), spline("other", int(random.integers(3, 8)))
    if kind == "everything":
        options |= {"weights": "weight", "entry": "entry", "offset": "known"}
    columns = {"time": time, "status": status, "x": x, "other": other, "group": group}
    columns |= {
        "site": random.integers(0, n // 5, n),
        "weight": random.lognormal(size=n),
        "known": random.normal(size=n),
    }
    columns["entry"] = time * random.uniform(0, 0.9, n) * (random.random(n) < 0.5)
    return columns, terms, options
