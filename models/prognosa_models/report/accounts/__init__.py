"""The words for each analysis. They are made from its options and its result, and so say only what really ran."""

from prognosa_models.report.accounts import (
    cohort,
    comparing,
    development,
    examining,
    fit,
    internal,
    new_data,
    subject,
    using,
)

__all__ = ["cohort", "comparing", "development", "examining", "fit", "internal", "new_data", "subject", "using"]
