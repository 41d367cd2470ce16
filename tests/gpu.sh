#!/bin/sh
# Everything that needs a real GPU, straight from a checkout. PYTHON picks the interpreter.
cd "$(dirname "$0")/.." || exit 2
status=0
for step in "pytest -q -m gpu" "gpuasc stress --backend cuda" "gpuasc bench --backend cuda"; do
    ${PYTHON:-python3} -m $step || status=1
done
exit $status
