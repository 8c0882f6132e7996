include_guard()

# Reading and recording perf.data; and the tasks, binaries and symbols that it tells of.
add_trace_layer(perf PkgConfig::DEPENDENCIES)
add_trace_layer(process trace_perf)

pkg_check_modules(TRACEEVENT IMPORTED_TARGET libtraceevent)
if(TRACEEVENT_FOUND)
  target_link_libraries(trace_perf PUBLIC PkgConfig::TRACEEVENT)
  target_compile_definitions(trace_perf PRIVATE HAVE_LIBTRACEEVENT)
else()
  message(STATUS "libtraceevent was not found: tracepoints will be shown by their fields, not by their formats")
endif()
