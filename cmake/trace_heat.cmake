include_guard()
include(${CMAKE_CURRENT_LIST_DIR}/trace_perf.cmake)

# From samples to members.
add_trace_layer(heat trace_process)
use_zydis(trace_heat "in x86 code, pheat will name only globals, by their addresses")
