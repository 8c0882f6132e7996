include_guard()

# Each folder of trace/ is a static library, trace_NAME, on libdwarves' public headers, lib/base and lib/arch.
# Further arguments are what it links. The global property trace_layers lists those that are built.
function(add_trace_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/trace/${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
  add_library(trace_${name} STATIC ${sources})
  target_include_directories(trace_${name} PUBLIC ${PROJECT_SOURCE_DIR}/trace ${PROJECT_SOURCE_DIR}/trace/include)
  target_link_libraries(trace_${name} PUBLIC ${ARGN} dwarves_base)
  set_property(GLOBAL APPEND PROPERTY trace_layers trace_${name})
endfunction()
