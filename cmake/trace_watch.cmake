include(${CMAKE_CURRENT_LIST_DIR}/trace_bpf.cmake)

add_trace_layer(watch trace_bpf trace_probe)
add_bpf_program(trace_watch trace/watch/watch.bpf.c)
if(TARGET pprobe)
  target_link_libraries(pprobe PRIVATE trace_watch)
endif()
