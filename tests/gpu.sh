#!/bin/sh
# Everything that needs a real GPU, straight from a checkout.
#
#     sh tests/gpu.sh [PART...]
#
# The parts are bulk, kernels, cpp, rest, stress and bench; without any, all of them run. PYTHON picks the
# interpreter, and JOBS the number of test processes (the default is one for each CPU core, up to 8).
cd "$(dirname "$0")/.." || exit 2
python=${PYTHON:-python3}
all="bulk kernels cpp rest stress bench"
[ $# = 0 ] && set -- $all
for part; do
    case " $all " in
    *" $part "*) ;;
    *) echo "gpu.sh: there is no part $part; the parts are $all" >&2 && exit 2 ;;
    esac
done

$python - <<'END' || exit 2
import importlib.util, sys

modules = "numpy ml_dtypes click rich filelock bs4 tree_sitter tree_sitter_cpp pytest xdist hypothesis cupy".split()
if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
    sys.exit(f"gpu.sh: {sys.executable} lacks {', '.join(missing)}; pip install -e '.[test,cuda13]'")

import gpuasc
from gpuasc.toolchain.compiler import find_compiler

try:
    find_compiler()
    gpuasc.Device("cuda")
except gpuasc.Error as error:
    sys.exit(f"gpu.sh: {error}")
END

tests() { $python -m pytest -q -m gpu -n "${JOBS:-auto}" --maxprocesses=8 --dist=worksteal "$@"; }
bulk="tests/device" kernels="tests/lang tests/backends" cpp="tests/cuda_kernels tests/source"

failed=
for part; do
    echo "== $part"
    case $part in
    bulk) tests $bulk ;;
    kernels) tests $kernels ;;
    cpp) tests $cpp ;;
    rest) tests $(printf -- '--ignore=%s ' $bulk $kernels $cpp) ;;
    stress | bench) $python -m gpuasc "$part" --backend cuda ;;
    esac || failed="$failed $part"
done
[ -z "$failed" ] || { echo "gpu.sh: failed:$failed" >&2 && exit 1; }
