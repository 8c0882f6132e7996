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

# Give a layer the x86 decoder, and HAVE_ZYDIS. Without it, tell the user of the loss.
function(use_zydis target loss)
  # Debian's Zydis has no pkg-config file.
  find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
  find_library(ZYDIS_LIBRARY Zydis)
  if(ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
    target_include_directories(${target} SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
    target_link_libraries(${target} PUBLIC ${ZYDIS_LIBRARY})
    target_compile_definitions(${target} PRIVATE HAVE_ZYDIS)
  else()
    message(STATUS "Zydis was not found (Debian: libzydis-dev): ${loss}")
  endif()
endfunction()
