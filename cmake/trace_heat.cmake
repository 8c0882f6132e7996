include_guard()
include(${CMAKE_CURRENT_LIST_DIR}/trace_perf.cmake)

# From samples to members.
add_trace_layer(heat trace_process)

# Debian's Zydis has no pkg-config file.
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
find_library(ZYDIS_LIBRARY Zydis)
if(ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
  target_include_directories(trace_heat SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
  target_link_libraries(trace_heat PUBLIC ${ZYDIS_LIBRARY})
  target_compile_definitions(trace_heat PRIVATE HAVE_ZYDIS)
else()
  message(STATUS "Zydis was not found (Debian: libzydis-dev). Leaving out the decoder for x86: pheat will name "
                 "only its globals, by their addresses.")
endif()
