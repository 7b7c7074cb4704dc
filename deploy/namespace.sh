#!/bin/sh
# Readies a namespace for redraft on the server at TEMPORAL_ADDRESS. Safe to run again.
set -eu

namespace=${TEMPORAL_NAMESPACE:-default}
retention=876000h # A hundred years. By default Temporal deletes a finished run after three days.

operator() {
    temporal operator "$@" --namespace "$namespace"
}

keep_runs() {
    if operator namespace describe >/dev/null 2>&1; then
        operator namespace update --retention $retention
    else
        operator namespace create --retention $retention
    fi
}

# A new server, and then a new namespace, take some seconds to answer.
patiently() {
    for _ in $(seq 60); do
        "$@" && return
        sleep 1
    done
    return 1
}

patiently keep_runs
patiently operator search-attribute create --name RedraftExit --type Keyword --name RedraftScore --type Double
