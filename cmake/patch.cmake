# libclang judges the uses of a struct for the patcher. It is loaded on demand, so only its headers are needed
# here, and those of any release from 14 on serve for all.
file(GLOB llvm_include_directories /usr/lib/llvm-*/include /usr/lib/llvm/*/include /usr/lib64/llvm*/include)
list(SORT llvm_include_directories COMPARE NATURAL ORDER DESCENDING)
find_path(LIBCLANG_INCLUDE_DIR clang-c/CXCompilationDatabase.h PATHS ${llvm_include_directories})

file(GLOB libclang_sources CONFIGURE_DEPENDS lib/patch/clang/*.c)
if(LIBCLANG_INCLUDE_DIR)
  set_source_files_properties(${libclang_sources} PROPERTIES COMPILE_DEFINITIONS HAVE_LIBCLANG)
  if(NOT LIBCLANG_INCLUDE_DIR IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    set_source_files_properties(${libclang_sources} PROPERTIES COMPILE_OPTIONS -isystem${LIBCLANG_INCLUDE_DIR})
  endif()
  target_link_libraries(dwarves_objects PUBLIC ${CMAKE_DL_LIBS})
else()
  message(WARNING "libclang's headers were not found (Debian: libclang-19-dev). Leaving out the compiler's check "
                  "of pahole --patch, which will only patch what a scan of the text clears.")
  list(FILTER libclang_sources EXCLUDE REGEX "/absent\\.c$")
  set_source_files_properties(${libclang_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
