#!/usr/bin/env bash
# RMIT's four systems at NTCIR-13 WWW, each with and without expansion, their fusion, and the comparison.
#
#   run.sh                                    on the sample
#   run.sh COLLECTION TOPICS QRELS [FLAG…]    on your files; the flags go to `featmatrix search`
#
# PRIOR names a `docno value` file of log PageRank; without it, the collection's own links are used, if any.
# SPAM names a `percentile docno` file, and KEEP a list of docnos. OUTPUT is the output folder.
set -euo pipefail

if [ $# -eq 0 ]; then
  sample=$(python -c 'import featmatrix.sample as s; print(s.TOPICS.parent)')
  set -- "$sample/site.trecweb" "$sample/topics.tsv" "$sample/qrels.txt"
fi
collection=$1 topics=$2 qrels=$3
shift 3
output=${OUTPUT:-output}
runs=$output/rmit
common=(--collection "$collection" --output "$output" "$@")

if [ -z "${PRIOR:-}" ]; then
  featmatrix index "${common[@]}" --log-pagerank "$runs/pagerank.prior" && PRIOR=$runs/pagerank.prior ||
    echo "RMIT-2 goes without a prior." >&2
fi
filters=(${SPAM:+--spam "$SPAM" --spam-threshold 70} ${KEEP:+--keep "$KEEP"})

system() { # NAME MODEL EXPANSION [FLAG…]
  local name=$1 model=$2 expansion=$3
  shift 3
  featmatrix search "${common[@]}" --topics "$topics" "$@" --scorer "$model" --run "$runs/$name-plain.run"
  featmatrix search "${common[@]}" --topics "$topics" "$@" --scorer "rm3($expansion,base=$model)" --run "$runs/$name.run"
}

system RMIT-1 'sdm_fields(form=submitted)' docs=10,terms=50,weight=0.6
system RMIT-2 'sdm_fields(form=submitted)' docs=10,terms=50,weight=0.6 ${filters[@]+"${filters[@]}"} ${PRIOR:+--prior "$PRIOR" --prior-weight 0.25}
system RMIT-3 'fdm(mu=2000)' docs=20,terms=10,weight=0.8 ${filters[@]+"${filters[@]}"}
system RMIT-4 sdm_ngrams docs=10,terms=50,weight=0.6 ${filters[@]+"${filters[@]}"}

featmatrix fuse "$runs/RMIT-1.run" "$runs/RMIT-4.run" --method 'rbc(phi=0.6)' --run "$runs/RBC-14.run"
featmatrix compare "$qrels" "$runs"/RMIT-?-plain.run "$runs"/RMIT-?.run "$runs/RBC-14.run" --baseline "$runs/RMIT-3.run" \
  -m ERR@5 -m ERR@10 -m 'nDCG(dcg=exp-log2)@10' -m 'RBP(p=0.9)'
