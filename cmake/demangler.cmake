# We demangle C++ names with one object from GCC's static C++ runtime. Linking the shared libstdc++
# would slow down the start of every pahole in a kernel build.
include(CheckCSourceCompiles)

set(CMAKE_REQUIRED_LIBRARIES -l:libsupc++.a)
set(CMAKE_REQUIRED_FLAGS -fPIC)
set(CMAKE_REQUIRED_LINK_OPTIONS -shared)
check_c_source_compiles("int __gcclibcxx_demangle_callback(void);
                         int main(void) { return __gcclibcxx_demangle_callback(); }" HAVE_DEMANGLER)
unset(CMAKE_REQUIRED_LIBRARIES)
unset(CMAKE_REQUIRED_FLAGS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)

if(HAVE_DEMANGLER)
  set_source_files_properties(lib/base/demangle.c PROPERTIES COMPILE_DEFINITIONS HAVE_DEMANGLER)
  target_link_libraries(dwarves_objects PUBLIC -l:libsupc++.a)
  target_link_libraries(dwarves_base PUBLIC -l:libsupc++.a)
else()
  message(STATUS "libsupc++.a, which comes with g++, was not found: C++ symbols will be shown mangled")
endif()
