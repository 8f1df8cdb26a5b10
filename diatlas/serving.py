"""Starting gunicorn on the dashboard, which this package knows only by name."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from diatlas.runs.store import Home
from diatlas.settings import Settings
from records.errors import InputError

# gunicorn imports from its working directory, where the user's own `app.py` or `models` must not be.
INSTALLED_IN = Path(__file__).parent.parent


def login_token(settings: Settings) -> str:
    return settings.token.get_secret_value() if settings.token else Home(settings.home).secret("token")


def run_server(settings: Settings, host: str, port: int, *, in_place: bool) -> None:
    """Print the link and serve until stopped. `in_place` gives this process, and its signals, to gunicorn."""
    try:
        # Listening before gunicorn starts makes the link work from the moment that it is printed.
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot serve on {host}, port {port}: {error}. Try another --port or --host."
        ) from None
    with listener:
        shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}{settings.url_prefix}"
        link = f"{address}?token={quote(login_token(settings), safe='')}"
        print(f"Diatlas keeps its runs in {settings.home}\nOpen {link}", flush=True)
        command = [sys.executable, "-P", "-m", "gunicorn", "app:server", f"--bind=fd://{listener.fileno()}"]
        command += ["--threads=8", "--timeout=120", "--graceful-timeout=5", "--no-control-socket"]
        command += ["--preload", "--log-level=warning"]
        settled = {"DIATLAS_HOME": str(settings.home), "DIATLAS_TOKEN": login_token(settings)}
        environment = {"WEB_CONCURRENCY": "2", **os.environ, **settled}
        if in_place:
            listener.set_inheritable(True)
            os.chdir(INSTALLED_IN)
            os.execve(sys.executable, command, environment)
        with subprocess.Popen(
            command, cwd=INSTALLED_IN, env=environment, pass_fds=[listener.fileno()]
        ) as server:
            try:
                server.wait()
            finally:
                server.terminate()
