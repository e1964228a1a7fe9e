"""The search loop, its result, and what follows a report: triage, replay and audits."""
