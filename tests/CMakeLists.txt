pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(DWARVES_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest and pytest-xdist")

# These take input files as arguments, so the pytest file of the same name runs them.
set(driven_by_pytest test_scanner test_open_files test_locations test_questions)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dwarves_objects PkgConfig::CMOCKA)
  if(NOT name IN_LIST driven_by_pytest)
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

# Programs through which pytest reaches the layers of trace/.
get_property(layers GLOBAL PROPERTY trace_layers)
file(GLOB driver_sources CONFIGURE_DEPENDS drivers/*.c)
list(FILTER driver_sources EXCLUDE REGEX "\\.bpf\\.c$")
foreach(source IN LISTS driver_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${layers})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/drivers/${name}.bpf.c)
    add_bpf_program(${name} tests/drivers/${name}.bpf.c)
  endif()
endforeach()

set(selection "not new_compilers and not guest and not trial")
if(DWARVES_SANITIZE STREQUAL thread)
  set(selection "threads")
  # gcc 12's ThreadSanitizer cannot start under the address randomization of recent kernels.
  set(launcher setarch --addr-no-randomize)
elseif(DWARVES_SANITIZE)
  string(APPEND selection " and not heavy")
endif()
add_test(NAME pytest
         COMMAND ${launcher} ${DWARVES_PYTHON} -B -m pytest --numprocesses=auto -m "${selection}"
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES
                     ENVIRONMENT "DWARVES_BUILD=${PROJECT_BINARY_DIR};DWARVES_SANITIZE=${DWARVES_SANITIZE}")
