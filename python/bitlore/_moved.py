"""The modules that users' pickles name, and that have moved since those were written."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NN = ("features", "layers", "networks", "rotation", "wiring")
_TRAIN = ("calibration", "fitting", "recipe", "scaling")
_MOVED = {
    "bitlore.errors": "bitlore._base.errors",
    "bitlore.dataset": "bitlore.data.dataset",
    "bitlore.categories": "bitlore.data.categories",
    "bitlore.btn.files": "bitlore.data.examples",
    "bitlore.infer.experiment": "bitlore.originals.marginal_search",
    **{f"bitlore.btn.{name}": f"bitlore.btn.nn.{name}" for name in _NN},
    **{f"bitlore.btn.{name}": f"bitlore.btn.train.{name}" for name in _TRAIN},
}


# The base classes in `importlib.abc` would add 6 ms to every start.
class MovedModules:
    """Imports a module under its former name, and only on demand, since some need torch."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])
