import pytest


@pytest.fixture
def store(request):
    """SQLite, unless a test that reaches these modules' own queries asks for each database."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_store")
