"""How to get a result again: commands, settings, versions, and fingerprints of the files."""

import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from featmatrix import __version__
from featmatrix.errors import count
from featmatrix.formats.files import PathLike, fingerprint
from featmatrix.learning import Model
from featmatrix.pipeline.settings import listed

_LIBRARIES = ("numpy", "scipy", "pyarrow")
_LEARNING_LIBRARIES = ("scikit-learn", "lightgbm", "pystemmer")


def provenance(
    recipe: Mapping[str, Any],
    training: Mapping[str, Any],
    models: Mapping[str, Model],
    files: Iterable[PathLike],
    command: str | None,
) -> dict[str, list[str]]:
    """Lines by heading. A matrix's `recipe` and the record of a `training` may be empty."""
    settings = dict(training.get("settings", {}))
    seed = settings.pop("seed", None)
    analysis = recipe.get("analysis", {})
    built = {key: recipe.get(key) for key in ("candidates", "fallback_rank")}
    if analysis:
        built |= {"stemmer": analysis["stemmer"], "stopwords": len(analysis["stopwords"]) or "none"}
    if recipe.get("candidates") != "judged":
        built["depth"] = recipe.get("depth")
    ours = dict.fromkeys(filter(None, [recipe.get("version"), training.get("featmatrix"), __version__]))
    libraries = [f"{name} {version(name)}" for name in _LIBRARIES + _LEARNING_LIBRARIES * bool(training)]
    fingerprints = recipe.get("inputs", {}) | {str(path): fingerprint(path) for path in files}
    return {
        "Commands": list(
            dict.fromkeys(filter(None, [recipe.get("command"), training.get("command"), command]))
        ),
        "Build settings": _settings(built),
        "Training settings": _settings(settings),
        "Models": [
            f"{name}: {model.learner} on {count(len(model.features), 'feature')}"
            for name, model in models.items()
        ],
        "Seed": [] if seed is None else [str(seed)],
        "Versions": [
            ", ".join(
                [f"featmatrix {' then '.join(ours)}", f"Python {platform.python_version()}", *libraries]
            )
        ],
        "Fingerprints": [f"{digest} {_short(path)}" for path, digest in fingerprints.items() if digest],
    }


def _settings(values: Mapping[str, Any]) -> list[str]:
    given = [f"{key}={','.join(map(str, listed(value)))}" for key, value in values.items() if value]
    return ["  ".join(given)] if given else []


def _short(paths: str) -> str:
    """Without the folders above the user's own, which a mailed page need not show."""
    for folder, short in ((Path.cwd(), ""), (Path(__file__).parents[1], "featmatrix/")):
        if folder != folder.parent:
            paths = ", ".join(
                short + one.removeprefix(f"{folder}/") if one.startswith(f"{folder}/") else one
                for one in paths.split(", ")
            )
    return paths
