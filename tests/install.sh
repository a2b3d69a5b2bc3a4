#!/usr/bin/env bash
# Installs the committed project as users do, and runs the main job in an empty folder each time.
# NEWEST names the newest Python to try; by default it is the newest that uv finds on this machine.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset VIRTUAL_ENV
oldest=${OLDEST:-3.11}
newest=${NEWEST:-$(ls -d "$HOME"/.pyenv/versions/3.*/bin/python3 2>/dev/null | sort -V | tail -n 1)}

main_job() { # PYTHON INSTALL-ARGUMENT…
  rm -rf "$work/environment" "$work/empty"
  mkdir "$work/empty"
  cd "$work/empty"
  uv venv -q --python "$1" "$work/environment"
  shift
  uv pip install -q --python "$work/environment" "$@"
  python=$work/environment/bin/python
  "$python" -m featmatrix build >/dev/null 2>first.log || { cat first.log; exit 1; }
  grep -q Compiling first.log
  "$python" -m featmatrix train --model lambdamart >/dev/null 2>&1
  "$work/environment/bin/featmatrix" run 2>second.log | grep -q report.html || { cat second.log; exit 1; }
  if grep Compiling second.log; then exit 1; fi
  echo "$("$python" -V), $*: $("$python" -m featmatrix eval -m map output/runs/lambdamart.test.{qrels,run})"
}

uv build -q --wheel --out-dir "$work" "$root"
for python in "$oldest" "${newest:->=3.12}"; do
  main_job "$python" "$work"/featmatrix-*.whl
  main_job "$python" "git+file://$root"
done

# The suite itself, on the lowest version of each dependency that pyproject.toml allows.
uv pip compile -q --python "$oldest" --resolution lowest-direct --all-extras "$root/pyproject.toml" -o "$work/lowest.txt"
main_job "$oldest" "$work"/featmatrix-*.whl -r "$work/lowest.txt"
uv pip install -q --python "$work/environment" -c "$work/lowest.txt" pytest pytest-xdist hypothesis networkx rank-bm25 zstandard onnx playwright ir-measures ranx
cp -r "$root"/{tests,examples,qrels,docs,README.md,pyproject.toml,trec_eval_wrapper.sh} .
ln -s "$("$python" -c 'import featmatrix; print(featmatrix.__path__[0])')" featmatrix
"$python" -m compileall -q "$work/environment" >/dev/null || true
"$python" -m pytest -q -n auto --deselect tests/pipeline/test_kill.py -r f
