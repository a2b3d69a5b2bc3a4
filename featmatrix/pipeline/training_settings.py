"""The settings of `train`. This module is light, so the command line can take its defaults from it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class TrainSettings:
    """Each field is a flag. From Python, sources may be frames, and `model` may be an estimator."""

    model: Any = "auto"
    name: str | None = None
    matrix: Any = None
    seed: int = 0
    folds: int | None = None
    train: Any = None
    valid: Any = None
    test: Any = None
    features: str | Sequence[str] | None = None
    tune: bool = False
    deployable: bool = False
    measure: str | Sequence[str] = ("MAP", "P@5", "P@10", "nDCG@10")
    optimise: str = "AP"
    jobs: int | None = None
    qrels: Any = None

    def to_json(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            if isinstance(value, os.PathLike):
                return os.fspath(value)
            return value if isinstance(value, str | int | None) else f"<{type(value).__name__}>"

        return {one.name: plain(getattr(self, one.name)) for one in fields(self)}
