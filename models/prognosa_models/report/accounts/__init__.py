"""The words for each analysis. They are made from its options and its result, and so say only what really ran."""

from prognosa_models.report.accounts import cohort, examining, model, using, validation

__all__ = ["cohort", "examining", "model", "using", "validation"]
