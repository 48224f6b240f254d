"""What `doctor` shows."""

from dataclasses import asdict

from perfsuite.errors import Exit
from perfsuite.report.output import print_table, say
from perfsuite.workflows.doctor import Diagnosis


def diagnosis_json(diagnosis: Diagnosis) -> dict[str, object]:
    return {"fit": diagnosis.exit_code is Exit.OK, **asdict(diagnosis)}


def print_diagnosis(diagnosis: Diagnosis) -> None:
    rows = [(check.name, check.level, check.summary) for check in diagnosis.checks]
    print_table(("check", "result", "found"), rows)
    say()
    for check in diagnosis.checks:
        if check.remedy:
            say(f"{check.name}: {check.remedy}")
    say("Fit to measure on." if diagnosis.exit_code is Exit.OK else "Not fit to measure on.")
