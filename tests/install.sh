#!/usr/bin/env bash
# Installs the committed project as users do, and runs the main job in an empty folder each time.
# OLDEST and NEWEST name the two Pythons, by version or by path.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset VIRTUAL_ENV
oldest=${OLDEST:-3.11}
newest=${NEWEST:-3.14}

main_job() { # PYTHON INSTALL-ARGUMENT…
  rm -rf "$work/environment" "$work/empty"
  mkdir "$work/empty"
  cd "$work/empty"
  uv venv -q --python "$1" "$work/environment"
  shift
  uv pip install -q --python "$work/environment" "$@"
  local python=$work/environment/bin/python
  "$python" -m featmatrix build >/dev/null 2>first.log || { cat first.log; exit 1; }
  grep -q Compiling first.log
  "$python" -m featmatrix train --model lambdamart >/dev/null 2>&1
  "$work/environment/bin/featmatrix" run 2>second.log | grep report.html >/dev/null || { cat second.log; exit 1; }
  if grep Compiling second.log; then exit 1; fi
  echo "$("$python" -V), $*: $("$python" -m featmatrix eval -m map output/runs/lambdamart.test.{qrels,run})"
}

# The README's first screen, in a fresh clone.
git clone -q "$root" "$work/clone"
cd "$work/clone"
make demo >"$work/demo.log" 2>&1 || { cat "$work/demo.log"; exit 1; }
grep ^map "$work/demo.log"
./trec_eval_wrapper.sh | grep ^map >/dev/null
(source .venv/bin/activate && pip install . >/dev/null && cd output && featmatrix --version)
test -z "$(git status --porcelain)"

uv build -q --wheel --out-dir "$work" "$root"
for version in "$oldest" "$newest"; do
  main_job "$version" "$work"/featmatrix-*.whl
  main_job "$version" "git+file://$root"
done

# The suite itself, on the lowest version of each dependency that pyproject.toml allows.
uv pip compile -q --python "$oldest" --resolution lowest-direct --all-extras "$root/pyproject.toml" -o "$work/lowest.txt"
main_job "$oldest" "$work"/featmatrix-*.whl -r "$work/lowest.txt"
uv pip install -q --python "$work/environment" -c "$work/lowest.txt" pytest pytest-xdist hypothesis networkx rank-bm25 zstandard onnx ir-measures ranx
python=$work/environment/bin/python
cp -r "$root"/{tests,examples,qrels,docs,*.md,.ci,pyproject.toml,trec_eval_wrapper.sh} .
ln -s "$("$python" -c 'import featmatrix; print(featmatrix.__path__[0])')" featmatrix
"$python" -m compileall -q "$work/environment" >/dev/null || true
"$python" -m pytest -q -n auto --deselect tests/pipeline/test_kill.py -r f
