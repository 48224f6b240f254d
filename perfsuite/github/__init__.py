"""The few GitHub calls that the jobs make: one comment on a pull request, one issue a finding."""
