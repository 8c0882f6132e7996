cmake_minimum_required(VERSION 3.19)
project(dwarves VERSION 0.2.0 LANGUAGES C)
if(POLICY CMP0116)
  cmake_policy(SET CMP0116 NEW)
endif()

include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(DWARVES_WERROR "Treat warnings as errors" OFF)
option(DWARVES_TESTS "Build the tests (needs cmocka)" OFF)
option(DWARVES_FUZZ "Build the fuzz targets (needs clang)" OFF)
set(DWARVES_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wno-missing-field-initializers)
if(DWARVES_WERROR)
  add_compile_options(-Werror)
endif()
if(DWARVES_SANITIZE)
  add_compile_options(-g -fsanitize=${DWARVES_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DWARVES_SANITIZE})
endif()

if(DWARVES_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  set_source_files_properties(lib/print/printer.c PROPERTIES COMPILE_DEFINITIONS MOST_STEPS=20000)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET
                  libdw>=0.188 libelf libxxhash libzstd libdeflate liblzma)

# The library's code, which tests and fuzz targets link directly to reach its insides.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.c)
file(GLOB entry_sources CONFIGURE_DEPENDS dwarves*.c)
add_library(dwarves_objects OBJECT ${entry_sources} ${library_sources})
target_include_directories(dwarves_objects PUBLIC . include lib)
target_compile_definitions(dwarves_objects PRIVATE DWARVES_RELEASE="${PROJECT_VERSION}")
target_link_libraries(dwarves_objects PUBLIC PkgConfig::DEPENDENCIES Threads::Threads)

file(GLOB public_headers CONFIGURE_DEPENDS dwarves.h include/*.h)
add_library(dwarves SHARED)
target_link_libraries(dwarves PRIVATE dwarves_objects)
target_include_directories(dwarves INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(dwarves PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/libdwarves.map)
# The established suite owns libdwarves.so.1, with another API.
set_target_properties(dwarves PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER "${public_headers}"
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/lib/libdwarves.map)
install(TARGETS dwarves EXPORT dwarves INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Commands and trace/ know types through the public headers alone, but share the library's containers and text output.
file(GLOB base_sources CONFIGURE_DEPENDS lib/base/*.c lib/arch/*.c)
add_library(dwarves_base STATIC ${base_sources})
target_include_directories(dwarves_base PUBLIC lib)
target_link_libraries(dwarves_base PUBLIC dwarves)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(dwarves_cli STATIC ${cli_sources})
target_include_directories(dwarves_cli PUBLIC cli)
target_link_libraries(dwarves_cli PUBLIC dwarves_base)

include(cmake/trace_layers.cmake)

# Each command is COMMAND.c, with all of cli/COMMAND.
file(GLOB commands RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
list(FILTER commands EXCLUDE REGEX ^dwarves)
list(TRANSFORM commands REPLACE "\\.c$" "")
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(command IN LISTS commands)
  file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/${command}/*.c)
  add_executable(${command} ${command}.c ${command_sources})
  target_link_libraries(${command} PRIVATE dwarves_cli)
  set_target_properties(${command} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS ${command})
endforeach()
install(DIRECTORY man-pages/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

file(GLOB components CONFIGURE_DEPENDS cmake/*.cmake)
foreach(component IN LISTS components)
  include(${component})
endforeach()

add_subdirectory(examples)

if(DWARVES_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DWARVES_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
