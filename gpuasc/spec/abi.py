"""The structs, constants and requests that Python and compiled code share. header.py declares them for C++."""

from __future__ import annotations

import enum

from gpuasc.spec.layouts import Struct

UB_BLOCK = 32  # bytes; UB is addressed and copied in these
MOST_UB_ARRAYS = 128  # that a user's C++ can declare
MOST_SITES = 65535  # in one trace
MOST_SAVED = 8192  # cores that one trace saves for rehearsals


class ReportState(enum.IntEnum):
    NO_REPORT = 0
    REPORT_FILED = 1
    REPORT_CANCELLED = 2  # the host wants the cores to stop


class Schedule(enum.IntEnum):
    RANDOM = 0
    PCT = 1


class Ending(enum.IntEnum):
    """How a rehearsal ended."""

    EXITED = 0
    FAULTED = 1
    SPUN = 2  # it would wait for ever, on the read in question
    BLOCKED = 3  # it would wait for ever on something else
    CUT_SHORT = 4  # by its budget


class Request(enum.IntEnum):
    """What a user's program asks of the Python process that owns GM, with the meaning of its two numbers."""

    ALLOCATE = 0  # size
    RELEASE = 1  # address
    WRITE_GM = 2  # address; the payload is the data
    READ_GM = 3  # address, size
    LAUNCH = 4  # blocks, dynamic UB; the payload names the kernel and holds its arguments
    COPY_GM = 5  # the destination's address, size; the payload is the source's address
    # For CPU-debug tests, whose host code keeps a copy of GM; see api/acl/cpu_debug.cpp.
    ALLOCATE_PAGES = 6  # size, the size of a page; zeros, in pages that no other allocation has
    UPDATE_GM = 7  # as WRITE_GM, but no write if the data is there already
    PEEK_GM = 8  # as READ_GM, but the host may never use the data
    CHOOSE_BUILD = 9  # the tiling key and the kernel mode of the next launch


REQUEST_HEADER = Struct(
    "RequestHeader", request="Request", a="uint64_t", b="uint64_t", payload_bytes="uint64_t"
)

# A place in a source. If `line` is negative, `file` is instead an address in compiled code.
SITE = Struct("Site", file="const char*", line="int32_t")

# Why a core stopped. faults.py says what the subject and the details mean.
REPORT = Struct(
    "Report",
    state="uint32_t",  # a ReportState
    fault="Fault",
    core="int64_t",
    thread="int64_t",  # the SIMT thread's number plus 1, or 0 for scalar code
    line="int64_t",
    details="int64_t[5]",
    callers="const void*[4]",  # on a CPU, the return addresses of the user's functions: innermost first, or null
    subject="char[128]",
    file="char[512]",
)

# What all the cores of a launch can write.
SHARED = Struct(
    "Shared",
    fault="Report",  # once its state is set, the cores stop
    warning="Report",  # the first access to an allocation's slack
    queue="uint64_t",  # how many of the blocks beyond the resident ones have started
    progress="uint64_t",  # changes whenever a core finishes
    ub_used="uint64_t",  # on a GPU, the most UB that a core of a user's C++ has asked for
    released="uint32_t[16]",  # for each flag id, how many barriers have been passed
    arrivals="uint32_t[16][16]",  # for each flag id, the arrivals at each of its next 16 barriers
)

# A core that is parked when the native engine finds a deadlock. `word` is the first that its loop reads, or null.
WAITER = Struct("Waiter", core="uint64_t", site="Site", word="const void*")

# `variable` is 0, or the key of the variable of a user's C++ that the region holds.
REGION = Struct("Region", base="char*", bytes="uint64_t", variable="uint64_t")

# A mutable `__gm__` variable or a static of a user's C++. `image` is the compiler's copy, with the initial value.
VARIABLE = Struct(
    "Variable", next="const void*", key="uint64_t", name="const char*", image="const void*", bytes="uint64_t"
)

# The UB of a user's C++ starts with a table of these. An unused block follows each array, so that an overrun shows.
UB_ARRAY = Struct(
    "UbArray",
    declaration="uint64_t",
    function="const char*",  # tells the instantiations of a template apart
    offset="uint32_t",
    bytes="uint32_t",
    total="uint64_t",
)
UB_TABLE_BYTES = MOST_UB_ARRAYS * UB_ARRAY.size

# One access or sync. events.py says what the fields mean for each kind.
EVENT = Struct(
    "Event",
    core="uint32_t",
    site="uint16_t",  # a position in the trace's sites
    kind="Kind",
    pipe="uint8_t",
    mode="uint8_t",
    type="uint8_t",
    flags="uint8_t",
    unused="uint8_t",
    bytes="uint32_t",
    address="int64_t",
    value="uint64_t",
    other="uint64_t",
)

# A site, with the return addresses of the calls that led to it: innermost first, or null.
PATH = Struct("Path", site="Site", callers="const void*[4]")

# Buffers that Python owns and empties, and the native engine fills.
TRACE = Struct(
    "Trace",
    events="Event*",
    event_count="uint64_t",
    most_events="uint64_t",
    data="char*",
    data_bytes="uint64_t",
    most_data="uint64_t",
    full="uint64_t",
    site_count="uint64_t",
    sites=f"Path[{MOST_SITES}]",
    merged="int64_t",  # accesses that have no event of their own
    lost_events="uint64_t",  # since the trace was full
    lost_bytes="uint64_t",
    saved_count="uint64_t",
    saved=f"Event[{MOST_SAVED}]",  # the reads at which cores were saved for rehearsals
    recorder="void*",  # the Recorder of recorder.h
    thread_judge="void*",  # its ThreadWatcher, or null
)

# One run of a saved core, from its read on. Python fills the first four fields, and rehearsal.h the rest.
REHEARSAL_REPORT = Struct(
    "RehearsalReport",
    substitutes="uint64_t",  # if 0, the read sees what memory holds
    value="uint64_t",  # otherwise it sees this; a copy sees the low word over and over
    budget="uint64_t",  # events
    log_bytes="uint64_t",  # of the launch's log
    ending="Ending",
    actions="uint64_t",  # a hash of all that the core did
    state="uint64_t",  # a hash of its stack and UB, if it had not ended
    reads="uint64_t",  # of the read's address
    idle_reads="uint64_t",  # those before its first write to GM
    refreshes="uint64_t",  # it made a dcci before one of them
)

# One thread's part of dev.atomic or dev.store on the native backend. An operand is an array, or null and a scalar.
BULK_CALL = Struct(
    "BulkCall",
    seed="uint64_t",
    thread="uint64_t",
    threads="uint64_t",  # 0 for a seeded order
    cores="uint64_t",
    gm="void*",
    size="uint64_t",  # the elements of GM for an atomic, and of a tile for a copy
    index="const void*",
    index_scalar="uint64_t",  # with an array, the size of its elements
    value="const void*",
    value_scalar="uint64_t",  # for a copy, the elements from one core's tile to the next core's
    compare="const void*",
    compare_scalar="uint64_t",
    old="void*",  # or null
)

# What the native engine needs besides a Launch.
NATIVE_OPTIONS = Struct(
    "NativeOptions",
    seed="uint64_t",
    threads="uint64_t",  # with none, the cores take turns in the order that the seed picks
    slots="uint64_t",  # the most cores that may ever run at once; each gets address space for a stack and a UB
    stack_bytes="uint64_t",
    state_bytes="uint64_t",  # the memory that a running core is expected to use, without its UB
    memory_bytes="uint64_t",  # for the state and the used UB of all running cores
)

LAUNCH = Struct(
    "Launch",
    cores="uint64_t",
    resident="uint64_t",  # how many of them run at once
    ub_bytes="uint64_t",
    ub="char*",  # ub_bytes for each resident core
    stack_bytes="uint64_t",  # on a GPU, how deep a recursion may go
    shared="Shared*",
    regions="const Region*",  # the GM that the kernel may use, sorted by address
    region_count="uint64_t",
    timeout_ns="uint64_t",
    saturate="uint64_t",
    argument_bytes="uint64_t",
    loaded="uint64_t",  # the kernel is a user's C++, which lays out its own UB and may crash
    dynamic_ub="uint64_t",  # bytes
    # The shape of the grid; and for a pure SIMT kernel, that of a block's threads.
    **{f"{shape}_{axis}": "uint32_t" for shape in ("grid", "threads") for axis in "xyz"},
    block_on_trial="uint64_t",  # on a GPU, a vf call that outgrows the workers stops, and gets a larger block
    slack="uint64_t",  # allocations have the spare bytes of aclrtMalloc, and using them is only a warning
    slack_only_copied_in="uint64_t",  # but any use other than by a copy from GM is a fault
    log="uint64_t*",  # for printf, or null
    schedule="Schedule",
    trace="Trace*",  # or null
    shadow="void*",  # the Shadow of core/shadow.h, or null
)
