include(${CMAKE_CURRENT_LIST_DIR}/trace_bpf.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/trace_probe.cmake)
add_trace_layer(methods trace_bpf trace_probe)
add_bpf_program(trace_methods trace/methods/record/methods.bpf.c)
use_zydis(trace_methods "in x86-64 programs, ctracer --record will see only the entries of methods")
target_link_libraries(ctracer PRIVATE trace_methods)

# Users compile the converter themselves. Building it here holds it to our warnings and linter.
add_library(ctracer_convert OBJECT ctracer/runtime/ctracer_convert.c)

# Users link all of lib/ctracer into a directory of theirs. Its own links are relative, so it can be moved.
set(ctracer_kit lib/ctracer)
install(DIRECTORY ctracer/runtime/ ctracer/ostra DESTINATION ${ctracer_kit}
        USE_SOURCE_PERMISSIONS REGEX "/(kernel|__pycache__|\\.mypy_cache)$" EXCLUDE)
install(DIRECTORY ctracer/runtime/kernel/ DESTINATION ${ctracer_kit})

file(RELATIVE_PATH kit_to_bin ${CMAKE_INSTALL_PREFIX}/${ctracer_kit} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH bin_to_kit ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX}/${ctracer_kit})
set(ctracer_links ${PROJECT_BINARY_DIR}/ctracer-links)
file(MAKE_DIRECTORY ${ctracer_links})
file(CREATE_LINK ${kit_to_bin}/ctracer ${ctracer_links}/ctracer SYMBOLIC)
file(CREATE_LINK ${bin_to_kit}/ostra/ostra-cg ${ctracer_links}/ostra-cg SYMBOLIC)
install(FILES ${ctracer_links}/ctracer DESTINATION ${ctracer_kit})
install(FILES ${ctracer_links}/ostra-cg TYPE BIN)
