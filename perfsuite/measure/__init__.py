"""Verifies and times a case. Every number that perfsuite measures comes through here."""
