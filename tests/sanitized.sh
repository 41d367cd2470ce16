#!/bin/sh
# The native runtime's tests under ASan and UBSan, with g++. Arguments go to pytest. This is also their compiler.
if [ "$1" = --compile ]; then
    shift
    unset LD_PRELOAD
    case " $* " in
    *" -fsanitize=thread"*) checks=-fsanitize=undefined ;;  # users' kernels have gpuasc's own hooks, which exclude ASan
    *" bulk.cpp "* | *" extent.cpp "* | *" program.ii "*) checks=-fsanitize=address,undefined ;;
    *) checks="-fsanitize=address,undefined --param=asan-stack=0" ;;  # ASan does not know the fibers' stacks
    esac
    # In what is linked into a kernel, ASan would turn small copies into calls of memcpy, which count as the user's.
    if grep -qs "^#define GPUASC_LOADED 1" runtime.cpp; then checks=-fsanitize=undefined; fi
    exec g++ $checks -g1 "$@"
fi

cd "$(dirname "$0")/.." || exit
logs=$(mktemp -d)
CXX="sh $PWD/tests/sanitized.sh --compile" \
    LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS="detect_leaks=0:handle_segv=0:handle_sigfpe=0:allocator_may_return_null=1:log_path=$logs/report" \
    UBSAN_OPTIONS="log_path=$logs/report" \
    python -m pytest --capture=sys -k "not nvrtc" "$@" 2>"$logs/stderr"  # beside ASan, UBSan writes there
status=$?
if grep -hE "ERROR|runtime error" "$logs"/* | grep -qv '\.asc:'; then  # some test programs go wrong on purpose
    cat "$logs"/*
    status=1
fi
rm -r "$logs"
exit $status
