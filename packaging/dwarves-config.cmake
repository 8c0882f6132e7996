# find_package(dwarves) gives the target dwarves::dwarves.
include(${CMAKE_CURRENT_LIST_DIR}/dwarves-targets.cmake)
