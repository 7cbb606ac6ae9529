"""A test that uses the `store` fixture runs on each database, unless it has one of these marks.

They are for a test whose statements other tests send to both, when it is slow or has many cases.
"""

import pytest

sqlite_only = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
postgres_only = pytest.mark.parametrize("store", ["postgres"], indirect=True)
# For a folder whose own `store` fixture is SQLite alone.
both_databases = pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
