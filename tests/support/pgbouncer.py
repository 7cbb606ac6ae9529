"""PgBouncer in transaction mode, in front of a PostgreSQL server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from tests.support.postgres import IS_ROOT, free_port

PROGRAM = shutil.which("pgbouncer", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")

CONFIG = """\
[databases]
* = host={url.host} port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = {pool_size}
max_client_conn = 200
server_login_retry = 1
"""


@contextmanager
def pooled(store, pool_size):
    """Yields the store's URL by way of the pooler."""
    url, port = make_url(store), free_port()
    with tempfile.TemporaryDirectory(prefix="hitherto-pgbouncer-") as folder:
        Path(folder, "pgbouncer.ini").write_text(CONFIG.format(url=url, port=port, pool_size=pool_size))
        Path(folder, "users.txt").write_text(f'"{url.username}" "{url.password or ""}"\n')
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        user = "nobody" if IS_ROOT else None
        with subprocess.Popen([PROGRAM, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
            try:
                while not _listens(port):
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.05)
                yield url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
