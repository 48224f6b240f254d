import pytest

from tests.github_stand_in import GitHubStandIn


@pytest.fixture
def server(monkeypatch):
    with GitHubStandIn() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in
