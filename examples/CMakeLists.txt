add_executable(swiss_cheese swiss_cheese.c)
target_compile_options(swiss_cheese PRIVATE -g)

add_executable(traffic traffic.c)
target_compile_options(traffic PRIVATE -g)
target_link_libraries(traffic PRIVATE Threads::Threads)

add_executable(most_wasteful most_wasteful.c)
target_link_libraries(most_wasteful PRIVATE dwarves)
