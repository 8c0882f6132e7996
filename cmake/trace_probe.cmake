include_guard()

add_trace_layer(probe)

# Debian's Zydis has no pkg-config file.
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
find_library(ZYDIS_LIBRARY Zydis)
if(ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
  target_include_directories(trace_probe SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
  target_link_libraries(trace_probe PUBLIC ${ZYDIS_LIBRARY})
  target_compile_definitions(trace_probe PRIVATE HAVE_ZYDIS)
else()
  message(STATUS "Zydis was not found (Debian: libzydis-dev): pprobe will not follow the jumps in x86-64 code")
endif()
