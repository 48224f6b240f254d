"""What a branch's results say over time: series, their changes, and findings to triage.

`analysis.analyse` reads; `decisions` appends. `docs/history.md` gives the rules.
"""
