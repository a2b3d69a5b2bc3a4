"""Learning to rank, from a collection, topics and qrels to runs and significance tests.

Each name is imported when it is first used, so importing the package loads no heavy library.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from featmatrix.errors import InputError
    from featmatrix.features.custom import feature
    from featmatrix.features.proximity import avgmindist
    from featmatrix.formats.urls import url_type
    from featmatrix.learning import Model, load_model
    from featmatrix.pipeline.ablate import ablate
    from featmatrix.pipeline.adjust import adjust
    from featmatrix.pipeline.build import build
    from featmatrix.pipeline.collection import Index
    from featmatrix.pipeline.compare import compare
    from featmatrix.pipeline.coverage import coverage
    from featmatrix.pipeline.evaluate import evaluate
    from featmatrix.pipeline.export import export
    from featmatrix.pipeline.fuse import fuse
    from featmatrix.pipeline.rank import rank
    from featmatrix.pipeline.search import search
    from featmatrix.pipeline.sweep import sweep
    from featmatrix.pipeline.train import train

__all__ = [
    "Index", "InputError", "Model", "ablate", "adjust", "avgmindist", "build", "compare", "coverage", "evaluate",
    "export", "feature", "fuse", "load_model", "rank", "search", "sweep", "train", "url_type",
]  # fmt: skip

_HOMES = {
    "Index": "pipeline.collection",
    "InputError": "errors",
    "Model": "learning",
    "avgmindist": "features.proximity",
    "feature": "features.custom",
    "load_model": "learning",
    "url_type": "formats.urls",
}
"""The other verbs are each in the module of `pipeline` that has their name."""


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # A type checker would take this to define every name, misspelt ones too.

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'featmatrix' has no attribute '{name}'")
        return getattr(importlib.import_module(f"featmatrix.{_HOMES.get(name, 'pipeline.' + name)}"), name)
