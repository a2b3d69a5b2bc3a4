#!/bin/sh
# Evaluate runs with NIST's trec_eval if it is on PATH, and otherwise with `featmatrix eval`.
set -eu

usage() {
    cat <<'END'
usage: trec_eval_wrapper.sh [trec_eval's flags] QRELS RUN
       trec_eval_wrapper.sh [trec_eval's flags] RUN             with the .qrels file beside RUN
       trec_eval_wrapper.sh [trec_eval's flags] [--output DIR]  the runs of the last training

Flags: -q each topic, -m MEASURE, -c all topics of the qrels, -n no summary,
       -l LEVEL lowest relevant label, -M DEPTH, -J judged documents only.
END
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

script=$0
while [ -L "$script" ]; do
    target=$(readlink "$script")
    case $target in /*) script=$target ;; *) script=$(dirname "$script")/$target ;; esac
done
home=$(CDPATH='' cd -- "$(dirname -- "$script")" && pwd)

featmatrix_eval() {
    if [ -x "$home/.venv/bin/python" ]; then
        PYTHONPATH=$home "$home/.venv/bin/python" -P -m featmatrix eval "$@"
    elif command -v featmatrix >/dev/null; then
        featmatrix eval "$@"
    elif python3 -c 'import pyarrow, typer, xopen' 2>/dev/null; then
        PYTHONPATH=$home python3 -P -m featmatrix eval "$@"
    else
        fail "featmatrix is not installed: run 'make demo' or 'pip install .' in $home"
    fi
}

# Copy the judgments that trec_eval should see to $scratch/qrels: those of the run's topics, since version 10
# stops at a topic that the run lacks. Fails on files that trec_eval would misread or refuse without saying
# where: compressed, from a spreadsheet, in CACM's or NTCIR's form, or with ids spelled differently.
narrow_qrels() {
    KEPT=$scratch/qrels COMPLETE=$complete LC_ALL=C awk '
        function plain(id) { sub(/^0+/, "", id); return id }
        function give_up() { failed = 1; exit }
        { sub(/\r$/, "") }
        !NF { next }
        /^#/ { if (!is_qrels) give_up(); next }
        $1 ~ /[^!-~]|[",;]/ { give_up() }
        !is_qrels {
            if (NF < 6 || $5 !~ /^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$/) give_up()
            topics[$1]; forms[plain($1)]
            if ($3 ~ /^0[0-9]+$/) run_pads = 1
            next
        }
        NF != 4 || $4 !~ /^-?[0-9]+$/ || !($1 in topics) && plain($1) in forms { give_up() }
        $1 in topics { shared = 1 }
        $3 ~ /^0[0-9]+$/ { qrels_pad = 1 }
        $3 != "0" { has_docnos = 1 }
        ($1, $3) in labels { if (labels[$1, $3] != $4) give_up(); next }
        { labels[$1, $3] = $4 }
        $1 in topics || ENVIRON["COMPLETE"] { print > ENVIRON["KEPT"] }
        END { exit failed || !shared || !has_docnos || run_pads != qrels_pad }
    ' "$2" is_qrels=1 "$1"
}

# evaluate QRELS RUN [flags]
evaluate() {
    judgments=$1 results=$2
    shift 2
    if command -v trec_eval >/dev/null && [ -z "$ours_only" ]; then
        # Each is read twice, which standard input and pipes do not allow.
        if [ ! -f "$judgments" ] && { [ "$judgments" = - ] || [ -p "$judgments" ]; }; then
            cat -- "$judgments" >"$scratch/piped.qrels" && judgments=$scratch/piped.qrels
        fi
        if [ ! -f "$results" ] && { [ "$results" = - ] || [ -p "$results" ]; }; then
            cat -- "$results" >"$scratch/piped.run" && results=$scratch/piped.run
        fi
        if [ -n "$nist_only" ]; then
            trec_eval "$@" "$judgments" "$results"
            return
        fi
        if [ -f "$judgments" ] && [ -f "$results" ]; then
            if narrow_qrels "$(as_path "$judgments")" "$(as_path "$results")" 2>/dev/null; then
                cmp -s "$scratch/qrels" "$(as_path "$judgments")" || judgments=$scratch/qrels
                trec_eval "$@" "$judgments" "$results"
                return
            fi
            echo "These files are not in the plain form that trec_eval reads: using featmatrix eval." >&2
        fi
    fi
    featmatrix_eval "$@" -- "$judgments" "$results"
}

# awk takes `mu=500.run` for an assignment.
as_path() {
    case $1 in /*) printf '%s' "$1" ;; *) printf './%s' "$1" ;; esac
}

# A topic in a run's own qrels counts 0 if the run retrieved nothing for it, as it does in `train`.
evaluate_with_own_qrels() {
    own_run=$1
    shift
    [ -f "$own_run" ] || fail "$own_run: no such file"
    own_qrels=${own_run%.gz}
    own_qrels=${own_qrels%.run}.qrels
    [ -f "$own_qrels" ] || fail "there is no $own_qrels beside the run: give the qrels first, then the run"
    complete=yes
    evaluate "$own_qrels" "$own_run" -c "$@"
}

last_runs() {
    python=$home/.venv/bin/python
    [ -x "$python" ] || python=python3
    PYTHONPATH=$home "$python" -P -X utf8 -c '
import sys
from featmatrix.pipeline.training_record import last_training
record = last_training(sys.argv[1]) or sys.exit(1)
print(*record["runs"], sep="\n")' "$1"
}

# Flags stay in "$@", and the files are taken out.
files=0 first='' second='' output='' complete='' ours_only='' nist_only='' is_value='' flags_ended=''
for argument; do
    shift
    if [ "$is_value" = output ]; then
        output=$argument is_value=''
        continue
    elif [ -n "$is_value" ]; then
        is_value=''
    else
        case $flags_ended${argument%%=*} in # Each long name of trec_eval's starts with its letter.
            --query_eval_wanted | --complete_rel_info_wanted | --level_for_rel | --Judged_docs_only | \
                --Max_retrieved_per_topic | --Number_docs_in_coll | --Debug_level | --Zscore)
                value=${argument#"${argument%%=*}"}
                argument=$(printf '%.2s%s' "${argument#-}" "${value#=}")
                ;;
        esac
        case $flags_ended$argument in
            --Rel_info_format | --Results_format) is_value=yes nist_only=yes ;;
            -h | --help) usage && exit ;;
            --) flags_ended=yes && continue ;;
            --output) is_value=output && continue ;;
            --output=*) output=${argument#*=} && continue ;;
            --measure) is_value=yes ;;
            --qrels | --encoding | --level | --depth) is_value=yes ours_only=yes ;;
            --per-topic | --complete | --judged-only) ours_only=yes ;;
            --qrels=* | --encoding=* | --level=* | --depth=*) ours_only=yes ;;
            --*) ;;
            -?*)
                letters=${argument#-}
                switches=${letters%%[mlMNDRTZ]*}
                case $switches in *c*) complete=yes ;; esac
                case ${letters#"$switches"} in [RT]*) nist_only=yes ;; esac
                case ${letters#"$switches"} in ?) is_value=yes ;; esac
                ;;
            *)
                files=$((files + 1))
                if [ $files = 1 ]; then first=$argument; else second=$argument; fi
                continue
                ;;
        esac
    fi
    case $argument in
        *[@\(]* | AP | MAP | RR | Bpref | nDCG | ERR | nERR | RBP* | Set[PRF]) ours_only=yes ;;
        -v | --version)
            if command -v trec_eval >/dev/null; then exec trec_eval -v; fi
            echo "trec_eval is not on PATH; featmatrix eval gives the figures of version 10." && exit
            ;;
    esac
    set -- "$@" "$argument"
done
[ -z "$is_value" ] || fail "the last flag needs a value"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

case $files in
    2) evaluate "$first" "$second" "$@" ;;
    1) evaluate_with_own_qrels "$first" "$@" ;;
    0)
        if [ -f output/last-training.json ] || [ -f output/matrix.parquet ]; then
            output=${output:-output}
        else
            output=${output:-$home/output}
        fi
        [ -f "$output/last-training.json" ] || fail "nothing is trained in $output: run 'featmatrix train' first"
        last_runs "$output" >"$scratch/runs" ||
            fail "the matrix or the runs in $output have changed since the last training: train again"
        while IFS= read -r run <&3; do
            printf '==> %s <==\n' "$output/$run"
            evaluate_with_own_qrels "$output/$run" "$@"
        done 3<"$scratch/runs"
        ;;
    *) fail "give at most one qrels file and one run; 'featmatrix compare' takes many runs" ;;
esac
