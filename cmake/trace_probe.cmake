include_guard()

add_trace_layer(probe)
use_zydis(trace_probe "pprobe will not follow the jumps in x86-64 code")
