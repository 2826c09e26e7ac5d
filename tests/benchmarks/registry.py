"""A simulated registry of any size, and one job for each analysis of it.

Unlike `cohorts.py`, it has identifiers, dates, centres, gaps, a competing event and almost no tied times.
"""

import numpy as np
import pandas as pd
import tomli_w

SIZES = {"700": (700, 0), "100,000": (100_000, 0), "1,000,000": (1_000_000, 0), "100 parameters": (20_000, 86)}
"""Rows, and markers beyond the 14 parameters that every size has."""
PEER_SIZE = "10,000"
_ALL_SIZES = SIZES | {PEER_SIZE: (10_000, 0)}

_TERMS = "rcs(age, 3) + rcs(creatinine, 4) + rcs(sodium, 4) + class + sex + diabetes + ejection"
_COX, _LOGISTIC = f"Surv(years, died) ~ {_TERMS}", f"died ~ {_TERMS}"
_CPH = f"f <- cph({_COX}, d, x = TRUE, y = TRUE, surv = TRUE, time.inc = 3)"
_X = f"x <- model.matrix(~ {_TERMS}, d)[, -1]; y <- Surv(d$years, d$died)"
_GLMNET, _RISK = f"loadNamespace('glmnet'); {_X}", "library(riskRegression); library(prodlim)"
PEERS = {
    "Kaplan-Meier": (
        "`survfit`, `survdiff`",
        "f <- Surv(years, died) ~ class",
        "{survfit(f, d); survdiff(f, d)}",
    ),
    "Cumulative incidence": ("`cuminc`", "library(cmprsk)", "cuminc(d$years, d$cause, d$class)"),
    "Cox fit": ("`coxph`, `cox.zph`", "NULL", f"cox.zph(coxph({_COX}, d))"),
    "Bootstrap, 20 resamples": (
        "`validate`, `calibrate`",
        _CPH,
        "capture.output(validate(f, B = 20), z <- calibrate(f, u = 3, B = 20))",
    ),
    "Ten folds, once": ("`validate`", _CPH, "validate(f, 'crossvalidation', B = 10)"),
    "Column of risks": (
        "`Score`",
        _RISK,
        "Score(list(d$risk), Hist(years, died) ~ 1, d, times = 3, plots = c('roc', 'calibration'))",
    ),
    "Scoring": ("`cph`, `survest`", "NULL", f"{{{_CPH}; survest(f, d, times = 3)}}"),
    "Logistic fit": ("`lrm`", "NULL", f"lrm({_LOGISTIC}, d)"),
    "Logistic bootstrap, 20 resamples": (
        "`validate`, `calibrate`",
        f"f <- lrm({_LOGISTIC}, d, x = TRUE, y = TRUE)",
        "{validate(f, B = 20); calibrate(f, B = 20)}",
    ),
    "Linear fit": ("`ols`", "NULL", f"ols(score ~ {_TERMS}, d)"),
    "Backward elimination": ("`step`", "NULL", f"step(coxph({_COX}, d), trace = 0)"),
    "Ridge": ("`cv.glmnet`", _GLMNET, "glmnet::cv.glmnet(x, y, family = 'cox', alpha = 0, cox.ties = 'efron')"),
    "LASSO": ("`cv.glmnet`", _GLMNET, "glmnet::cv.glmnet(x, y, family = 'cox', cox.ties = 'efron')"),
    "Cause-specific fit": ("`CSC`", _RISK, f"CSC(Hist(years, cause) ~ {_TERMS}, data = d, fitter = 'cph')"),
    "Fine-Gray fit": ("`crr`", f"library(cmprsk); {_X}", "crr(d$years, d$cause, x)"),
}
"""For the jobs that R has a function for: its name, what is not timed, and what is."""


def write_registry(folder, size):
    rows, markers = _ALL_SIZES[size]
    if (path := folder / f"registry{rows}.csv").exists():
        return path
    random = np.random.default_rng([2, rows])
    frail = random.normal(size=rows)
    data = pd.DataFrame(
        {
            "patient": np.char.add("P", random.permutation(rows).astype(str)),
            "centre": np.char.add("Hospital ", random.choice([*"ABCDEF"], rows)),
            "admitted": np.datetime64("2012-01-01") + random.integers(3650, size=rows),
            "age": (66 + 6 * frail + random.normal(0, 9, rows)).round(1),
            "creatinine": np.exp(4.4 + 0.2 * frail + 0.1 * random.standard_t(5, rows)).round(2),
            "sodium": random.normal(139, 4, rows).round(),
            "class": random.choice(["I", "II", "III", "IV"], rows, p=[0.2, 0.4, 0.3, 0.1]),
            "sex": random.choice(["female", "male"], rows),
            "diabetes": (random.random(rows) < 0.3) * 1,
            "ejection": random.uniform(15, 70, rows).round(),
            **{f"m{at}": (0.4 * frail + random.normal(size=rows)).round(3) for at in range(markers)},
        }
    )
    eta = 0.03 * (data.age - 66) + np.log(data.creatinine / 80) + 0.01 * (data.sodium - 140) ** 2
    eta += 0.4 * data["class"].isin(["III", "IV"]) + 0.3 * data.diabetes - 0.015 * (data.ejection - 40)
    ends = [random.uniform(0.5, 9, rows), 11 * random.weibull(1.2, rows) / np.exp(eta), random.exponential(30, rows)]
    data["years"], data["cause"] = np.min(ends, axis=0).round(6) + 1e-6, np.argmin(ends, axis=0)
    data["died"], data["score"] = (data.cause == 1) * 1, (eta + random.normal(size=rows)).round(3)
    data["risk"] = (-np.expm1(-0.2 * np.exp(eta))).round(5)
    data["weight"], data["urea"] = ((mean + 3 * frail + random.normal(0, 4, rows)).round(1) for mean in (75, 30))
    for name in ("weight", "urea"):
        data[name] = data[name].mask(random.random(rows) < 0.15)
    data.to_csv(path, index=False)
    data.sample(min(rows // 2, 5000), random_state=1).to_csv(folder / f"pilot{rows}.csv", index=False)
    # The rows of a dynamic model are visits, ten for each patient.
    patients = data[: max(rows // 10, 200)]
    visits = patients.loc[patients.index.repeat(rows // len(patients)), ["patient", "years", "creatinine"]]
    visits["years"] = (visits.years * random.random(len(visits)) * visits.patient.duplicated()).round(7)
    visits["creatinine"] = (visits.creatinine * random.lognormal(0.02 * visits.years, 0.1)).round(1)
    patients.drop(columns="creatinine").to_csv(folder / f"patients{rows}.csv", index=False)
    visits.drop_duplicates(["patient", "years"]).to_csv(folder / f"visits{rows}.csv", index=False)
    return path


def jobs(size):
    """By title: the models, and an analysis of the first."""
    markers = [{"variable": f"m{at}"} for at in range(_ALL_SIZES[size][1])]
    plain = [{"variable": name} for name in ("age", "creatinine", "sodium", "class", "sex", "diabetes", "ejection")]
    knots = {"age": 3, "creatinine": 4, "sodium": 4}
    terms = [t | {"form": "spline", "knots": knots[t["variable"]]} if t["variable"] in knots else t for t in plain]
    death = {"event": "died", "event_value": 1}
    follow_up = {"time": "years", "time_unit": "years", **death}
    cox = {"kind": "cox", "data": "registry", **follow_up, "terms": terms + markers}
    logistic = {"kind": "logistic", "data": "registry", **death, "terms": cox["terms"]}
    linear = {"kind": "linear", "data": "registry", "outcome": "score", "terms": cox["terms"]}
    pilot = cox | {"data": "pilot"}
    rival = cox | {"event": "cause", "competing_values": [2]}
    gaps = cox | {"terms": [*cox["terms"], {"variable": "weight"}, {"variable": "urea"}], "missing": "impute"}
    landmark = cox | {"kind": "landmark", "data": "patients", "id": "patient", "window": 3, "terms": plain + markers}
    landmark |= {"measurements": {"data": "visits", "time": "years"}, "landmarks": {"start": 0, "stop": 4, "step": 0.5}}
    data, at, few = {"data": "registry"}, {"horizon": 3}, {"resamples": 20}
    elsewhere = data | follow_up | at
    equation = {"terms": [{"variable": "age", "centre": 66, "coefficients": [0.03]}], "baseline_survival": [0.75]}
    typical = {"age": 70, "creatinine": 90, "sodium": 138, "class": "II", "sex": "male", "diabetes": 0, "ejection": 40}
    typical |= {term["variable"]: 0 for term in markers}

    def job(kind, model=cox, **options):
        return ({"m": model} if model else {}), {"it": {"kind": kind, **({"model": "m"} if model else {}), **options}}

    every = {
        "Flow chart": job("flow_chart", **data),
        "Missing data": job("missing_data", None, **data),
        "Baseline table": job("baseline_table", None, **data, group="class", tests=True),
        "Kaplan-Meier": job("kaplan_meier", None, **data, **follow_up, group="class"),
        "Cumulative incidence": job(
            "kaplan_meier", None, **data, **follow_up | {"event": "cause"}, competing_values=[2], group="class"
        ),
        "Cox fit": job("fit"),
        "Linearity": job("linearity"),
        "Number of knots": job("knots"),
        "Schoenfeld residuals": job("schoenfeld"),
        "Spline figure": job("spline_figure", predictor="creatinine"),
        "Threshold, 100 resamples": job("threshold", predictor="sodium", resamples=100),
        "Univariable table": job("univariable"),
        "Subgroups": job("subgroups", predictor="diabetes", by=["sex", "class"]),
        "Apparent performance": job("apparent", **at),
        "Bootstrap, 20 resamples": job("bootstrap", **at, **few),
        "Ten folds, once": job("cross_validation", **at, repeats=1),
        "By centre": job("internal_external", **at, cluster="centre"),
        "Random split": job("split", **at, split="random"),
        "External validation": job("external", pilot, **elsewhere),
        "Published equation": job("external_equation", None, **elsewhere, regression="cox", **equation),
        "Column of risks": job("external_risks", None, **elsewhere, regression="cox", prediction="risk"),
        "Updating": (
            {"m": pilot},
            {"new": job("external", **elsewhere)[1]["it"], "it": {"kind": "update", "validation": "new"}},
        ),
        "Comparison, 20 resamples": (
            {"m": cox, "plain": cox | {"terms": plain}},
            job("compare", reference="plain", **at, **few)[1],
        ),
        "One patient": job("patient", **at, values={name: str(value) for name, value in typical.items()}),
        "Scoring": job("predict", **data, **at, identifier="patient"),
        "Nomogram": job("nomogram", horizons=[1, 3]),
        "Equation": job("equation", horizons=[1, 3]),
        "Risk groups": job("risk_groups", **data, **at),
        "Model file": job("model_file"),
        "Calculator": job("calculator", population="Adults", horizons=[1, 3]),
        "Logistic fit": job("fit", logistic),
        "Logistic bootstrap, 20 resamples": job("bootstrap", logistic, **few),
        "Linear fit": job("fit", linear),
        "Backward elimination": job("fit", cox | {"method": "backward"}),
        "Ridge": job("fit", cox | {"method": "ridge"}),
        "LASSO": job("fit", cox | {"method": "lasso"}),
        "Firth, logistic": job("fit", logistic | {"method": "firth"}),
        "Firth, Cox": job("fit", cox | {"method": "firth"}),
        "Effect that changes over time": job("fit", cox | {"time_varying": ["diabetes"]}),
        "Cause-specific fit": job("fit", rival),
        "Cause-specific bootstrap, 20 resamples": job("bootstrap", rival, **at, **few),
        "Fine-Gray fit": job("fit", rival | {"hazard": "subdistribution"}),
        "Imputation, 5 × 5 rounds": job("fit", gaps | {"imputations": 5, "iterations": 5}),
        "Landmark fit": job("fit", landmark),
        "Trajectories": job("trajectories", landmark),
        "Stacked data": job("stacked_data", landmark),
        "Landmark forms": job("landmark_forms", landmark, predictors=["creatinine"], repeats=1),
        "Landmark bootstrap, 20 resamples": job("bootstrap", landmark, **few),
        "One patient over time": job("dynamic_patient", landmark, patient=None),
        "Time-dependent Cox fit": job("fit", landmark | {"kind": "time_dependent_cox"}),
    }
    # A nomogram of a hundred scales is refused.
    return {title: job for title, job in every.items() if title != "Nomogram" or not markers}


def write_job(folder, size, models, analyses, every_table=False):
    registry, used = write_registry(folder, size), str([models, analyses])
    tables = [name for name in ("registry", "pilot", "patients", "visits") if every_table or f"'{name}'" in used]
    someone = pd.read_csv(registry, nrows=1).patient[0]
    plan = {
        "data": {name: {"path": registry.name.replace("registry", name)} for name in tables},
        "model": models,
        "analysis": {
            name: {key: someone if v is None else v for key, v in it.items()} for name, it in analyses.items()
        },
    }
    (path := folder / "job.toml").write_text(tomli_w.dumps(plan), encoding="utf-8")
    return path
