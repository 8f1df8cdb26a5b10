"""Runs: fitting them, keeping them on disk, and the jobs that do so in the background.

`diatlas.runs()` is also the verb that lists them, so this package can be called.
"""

import sys
from types import ModuleType
from typing import Any


class _Verb(ModuleType):
    def __call__(self, **options: Any) -> Any:
        from diatlas.api import runs

        return runs(**options)


sys.modules[__name__].__class__ = _Verb
