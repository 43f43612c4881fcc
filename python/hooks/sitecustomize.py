"""Python imports this as it starts under warpfit. It takes the place of any other, so it runs that too."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import warpfit_hooks

warpfit_hooks.install()

_spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if Path(entry) != Path(__file__).parent])
if _spec is not None and _spec.loader is not None:
    _spec.loader.exec_module(module_from_spec(_spec))
