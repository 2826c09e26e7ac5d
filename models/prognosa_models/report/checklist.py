"""The items of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), by their numbers and in our own words."""

from collections.abc import Iterator, Mapping, Sequence

from prognosa_models.messages import Message, msg, tr
from prognosa_models.report.manuscript import Grid, Heading, Item, Prose

# What the item is about, and what the authors must add even where the report touches on it.
ITEMS: dict[str, tuple[Message, Message | None]] = {
    "1": (msg("A title that names the kind of study, the patients and the outcome"), None),
    "2": (msg("A structured abstract"), None),
    "3a": (msg("The clinical problem, existing models, and why this study is needed"), None),
    "3b": (
        msg("Whom the model is for, who will use it, and at which point of care"),
        msg("Add its users and its place in care"),
    ),
    "3c": (msg("Known inequalities in health between groups of patients"), None),
    "4": (msg("The aims: development, validation or both"), None),
    "5a": (
        msg("Where each data set came from, and why it suits the question"),
        msg("Add the source, and how representative it is"),
    ),
    "5b": (msg("When enrolment began and ended, and when follow-up ended"), None),
    "6a": (msg("The level of care, and the number and places of the centres"), None),
    "6b": (msg("Who could take part"), msg("Add the criteria applied before the data were exported")),
    "6c": (msg("Treatments given, and how the analysis dealt with them"), None),
    "7": (
        msg("Cleaning, checking and deriving the variables"),
        msg("Add checks of quality, and edits made outside these steps"),
    ),
    "8a": (msg("The outcome and its time horizon"), msg("Add how and when it was ascertained, and why it was chosen")),
    "8b": (msg("Who judged a subjective outcome"), None),
    "8c": (msg("Whether those who judged the outcome were blinded"), None),
    "9a": (msg("How the candidate predictors were chosen"), msg("Add the reasons for choosing them")),
    "9b": (
        msg("How and when each predictor was measured"),
        msg("Add definitions, methods of measurement and blinding"),
    ),
    "9c": (msg("Who judged any subjective predictor"), None),
    "10": (msg("Why the study is large enough"), msg("Add the sources of the assumptions")),
    "11": (msg("What was done about missing values"), msg("Add why values were missing")),
    "12a": (msg("Which data served for building and which for testing"), None),
    "12b": (msg("The form in which each predictor entered"), None),
    "12c": (
        msg("The kind of model, how it was built, and its internal validation"),
        msg("Add why this kind of model was chosen"),
    ),
    "12d": (msg("How differences between clusters were handled"), None),
    "12e": (msg("The measures and plots of performance"), None),
    "12f": (msg("How the model was updated, if it was"), None),
    "12g": (
        msg("How predictions were worked out for a validation"),
        msg("Add the equation or the code, if this report does not give it"),
    ),
    "13": (msg("Any correction for unequal numbers with and without the outcome"), None),
    "14": (msg("What was done about fairness between groups"), msg("Add why these groups were examined")),
    "15": (msg("What the model gives, and any thresholds"), msg("Add the reasons for any thresholds")),
    "16": (
        msg("How the data for building and for testing differ"),
        msg("Add differences in setting, eligibility and definitions"),
    ),
    "17": (msg("Ethical approval and consent"), None),
    "18a": (msg("Who paid, and what part they played"), None),
    "18b": (msg("The authors' competing interests"), None),
    "18c": (msg("Where the protocol is, or that there was none"), None),
    "18d": (msg("The registration, or that there was none"), None),
    "18e": (msg("Whether others can get the data"), None),
    "18f": (msg("Whether others can get the code of the analysis"), None),
    "19": (msg("The part that patients and the public played, if any"), None),
    "20a": (msg("The flow of participants, their events and their follow-up"), None),
    "20b": (
        msg("The participants' characteristics, and missing values"),
        msg("Add key dates and treatments if they are not shown"),
    ),
    "20c": (msg("The patients of a validation beside those of development"), None),
    "21": (msg("The patients and events in each analysis"), None),
    "22": (
        msg("The whole model, so that others can use it"),
        msg("Supply any model file or calculator with the paper, and state any limits on its use"),
    ),
    "23a": (
        msg("Performance with intervals, overall and in key subgroups"),
        msg("Add key subgroups if they are not shown"),
    ),
    "23b": (msg("How performance varied between clusters"), None),
    "24": (msg("The updated model and its performance"), None),
    "25": (msg("What the results mean, beside earlier work and for fairness"), None),
    "26": (msg("Limitations, and how they could bias the results"), None),
    "27a": (msg("What users should do with poor or missing inputs"), None),
    "27b": (msg("What users must do, and the skill that they need"), msg("Add the skill that users need")),
    "27c": (msg("What research should come next"), None),
}
_BY_THE_PROGRAM = {
    "10": msg("Add a sample-size calculation to the report"),
    "18f": msg(
        "Say where the exported plan file can be found. Read it before sharing it: it holds any identifiers that were "
        "typed into steps"
    ),
    "20a": msg("Add a flow chart to the report"),
    "20b": msg("Add a baseline table to the report"),
    "22": msg("Add the equation or the model file to the report"),
}
_IF_IT_APPLIES = ("8b", "9c", "12d", "12f", "12g", "13", "16", "20c", "23b", "24")
_OF_DEVELOPMENT = ("9a", "12b", "12c", "22")


def checklist(covered: Mapping[str, Sequence[str]]) -> Iterator[Item]:
    rows, optional = [], _IF_IT_APPLIES + _OF_DEVELOPMENT * (not covered.get("12b"))
    for number, (topic, more) in ITEMS.items():
        places = covered.get(number, ())
        todo = (
            msg("Write this, if it applies") if number in optional else _BY_THE_PROGRAM.get(number, msg("Write this"))
        )
        rows.append([number, str(topic), "\n".join(places) or "–", str((more or "") if places else todo)])
    yield Heading(title := tr("TRIPOD+AI checklist"), 1, True)
    yield Prose(
        tr(
            "The items are given in short. Journals ask for the official form, with page numbers, which this table "
            "helps to fill in."
        )
    )
    yield Grid("", 0, title, [tr("Item"), tr("Topic"), tr("Where in this report"), tr("Left for the authors")], rows, 4)
