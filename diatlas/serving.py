"""Starting gunicorn on the dashboard, which this package knows only by name."""

import hmac
import ipaddress
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from itsdangerous import TimestampSigner

from diatlas.records.errors import InputError
from diatlas.settings import Settings
from diatlas.store.home import Home
from diatlas.store.jobs import start_demo

# gunicorn imports from its working directory, and runs a `gunicorn.conf.py` that it finds there.
INSTALLED_IN = Path(__file__).parent.parent
PASS_MINUTES = 15
SHORTEST_TOKEN = 16
UNGUESSABLE_TOKEN = 32


def login_token(settings: Settings) -> str:
    """The token that was set or generated, or an `InputError` if it is easy to guess."""
    token = settings.token.get_secret_value() if settings.token else Home(settings.home).secret("token")
    if length_without_repeats(token) < SHORTEST_TOKEN:
        source = "DIATLAS_TOKEN" if settings.token else f"The token in {settings.home / '.secrets/token'}"
        raise InputError(
            f"{source} is too easy to guess: it needs at least {SHORTEST_TOKEN} characters, not counting "
            "repeats. Make one with `openssl rand -hex 24`, or remove it to have one generated."
        )
    return token


def length_without_repeats(token: str) -> int:
    """A character does not count if it ends a run of four that came before."""
    return min(len(token), 3) + len({token[start : start + 4] for start in range(len(token) - 3)})


def opens(offered: str, token: str) -> bool:
    """Whether it is the token, or a recent pass that was signed with it."""
    is_token = hmac.compare_digest(offered.encode(), token.encode())
    return is_token or TimestampSigner(token).validate(offered, 60 * PASS_MINUTES)


def invitation(settings: Settings, address: str, *, local: bool) -> str:
    """Output that is not a terminal may be a log, where the token must never be."""
    if settings.proxy_secret:
        return f"People log in through the proxy, which should forward to {address}"
    token = login_token(settings)
    if sys.stdout.isatty():
        return f"Open {address}?token={quote(token, safe='')}"
    if settings.token:
        return f"Log in with the value of DIATLAS_TOKEN\nOpen {address}"
    command = shlex.join(["cat", str(settings.home / ".secrets/token")])
    where = f"Log in with the token that this shows: {command}"
    if not local:
        return f"{where}\nIn a container, that is: docker exec CONTAINER {command}\nOpen {address}"
    brief = TimestampSigner(token).sign("pass").decode()
    return f"{where}\nFor {PASS_MINUTES} minutes, the link needs no token\nOpen {address}?token={brief}"


def check_before_serving(settings: Settings) -> None:
    """Raise the `InputError` that would stop the server, while it can still be said in place of a link."""
    home = Home(settings.home)
    home.require_writable()
    home.secret("session")
    if not settings.proxy_secret:
        login_token(settings)


def run_server(settings: Settings, host: str, port: int, *, in_place: bool) -> None:
    """Print the link and serve until stopped. `in_place` gives this process, and its signals, to gunicorn."""
    check_before_serving(settings)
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
        local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        words = invitation(settings, address, local=local)
        print(f"Diatlas keeps its runs in {settings.home}\n{words}", flush=True)
        start_demo(Home(settings.home))  # the dashboard would too, but takes seconds to load
        command = [sys.executable, "-P", "-m", "gunicorn", "diatlas.dashboard.wsgi:server"]
        command += [f"--bind=fd://{listener.fileno()}"]
        command += ["--threads=8", "--timeout=120", "--graceful-timeout=5", "--no-control-socket"]
        command += ["--preload", "--log-level=warning"]
        # A link holds the whole view, and a person may be in hundreds of groups.
        command += ["--limit-request-line=8190", "--limit-request-field_size=32768"]
        token = "" if settings.proxy_secret else login_token(settings)
        settled = {"DIATLAS_HOME": str(settings.home), "DIATLAS_TOKEN": token}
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
