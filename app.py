"""The WSGI entry: `gunicorn app:server`."""

from dashboard.shell import create_app
from diatlas.settings import read_settings

server = create_app(read_settings()).server
