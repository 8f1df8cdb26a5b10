"""Starts the dashboard in a web server's process: `gunicorn diatlas.dashboard.wsgi:server`."""

import gc
import sys

from gunicorn.arbiter import Arbiter
from threadpoolctl import threadpool_limits

from diatlas.dashboard.shell import create_app
from diatlas.dashboard.warming import Warmer
from diatlas.records.errors import InputError
from diatlas.serving import check_before_serving
from diatlas.settings import read_settings
from diatlas.store.home import Home
from diatlas.store.jobs import start_demo, sweep

try:
    settings = read_settings()
    check_before_serving(settings)
except InputError as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(Arbiter.WORKER_BOOT_ERROR)  # with any other status, gunicorn would try again for ever
home = Home(settings.home)
home.close()
sweep(home)
start_demo(home)
server = create_app(settings).server
Warmer(settings).watch(server)
if settings.token is None and settings.proxy_secret is None:
    server.logger.warning("DIATLAS_TOKEN is not set. The token is in %s.", settings.home / ".secrets/token")

# The workers are the parallelism: BLAS threads of their own would spin on the others' cores.
threadpool_limits(1)
# A page is thousands of short-lived objects, and each collection would walk all the imports too.
gc.freeze()
gc.set_threshold(20_000)
