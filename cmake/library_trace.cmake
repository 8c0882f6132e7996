# libdwarves-trace, which exports trace/include/dwarves_trace.h and keeps the layers behind it to itself.
# The name of this file puts it before packages.cmake, which writes the CMake package.
file(GLOB trace_api_sources CONFIGURE_DEPENDS trace/api/*.c)
set(trace_version_script ${PROJECT_SOURCE_DIR}/trace/libdwarves-trace.map)

add_library(dwarves-trace SHARED ${trace_api_sources})
target_link_libraries(dwarves-trace PUBLIC dwarves PRIVATE trace_heat trace_process)
target_include_directories(dwarves-trace INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/trace/include>)
target_link_options(dwarves-trace PRIVATE LINKER:--version-script=${trace_version_script})
set_target_properties(dwarves-trace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME trace
                      PUBLIC_HEADER trace/include/dwarves_trace.h LINK_DEPENDS ${trace_version_script}
                      INSTALL_RPATH $ORIGIN)
install(TARGETS dwarves-trace EXPORT dwarves INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

configure_file(packaging/dwarves-trace.pc.in ${PROJECT_BINARY_DIR}/packaging/dwarves-trace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/dwarves-trace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
