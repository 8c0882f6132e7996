# One libFuzzer program for each fuzz_*.c. scripts/fuzz builds, seeds and runs them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dwarves_objects)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
