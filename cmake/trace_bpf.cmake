include_guard()
include(${CMAKE_CURRENT_LIST_DIR}/trace_perf.cmake)

pkg_check_modules(BPF_LOADER REQUIRED IMPORTED_TARGET libbpf>=1.1)
pkg_get_variable(libbpf_headers libbpf includedir)
add_trace_layer(bpf trace_process PkgConfig::BPF_LOADER Threads::Threads)

option(DWARVES_BPF "Compile the BPF programs (needs clang)" ON)
find_program(DWARVES_BPF_CLANG NAMES clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14
             DOC "The clang that compiles BPF programs")
set(bpf_compile "")
include(CheckSymbolExists)
check_symbol_exists(__aarch64__ "" DWARVES_IS_ARM64)
if(DWARVES_BPF AND DWARVES_BPF_CLANG)
  execute_process(COMMAND ${DWARVES_BPF_CLANG} --print-targets OUTPUT_VARIABLE clang_targets ERROR_QUIET)
  if(clang_targets MATCHES bpfel)
    # -g gives the BTF that describes the maps. The instructions of version 3 need Linux 5.1.
    set(bpf_compile ${DWARVES_BPF_CLANG} --target=bpfel -mcpu=v3 -O2 -g -std=gnu11 -ffreestanding -fno-stack-protector
        -Wall $<$<BOOL:${DWARVES_WERROR}>:-Werror> -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
        -DIS_ARM64=$<BOOL:${DWARVES_IS_ARM64}> -I${PROJECT_SOURCE_DIR}/trace -idirafter ${libbpf_headers})
  endif()
endif()
if(NOT bpf_compile)
  message(STATUS "No clang for BPF: pprobe --watch, ctracer --record and tracing with stracer are left out")
endif()
set_property(GLOBAL PROPERTY bpf_compile ${bpf_compile})

# Compile PATH/NAME.bpf.c, and give TARGET `const struct bpf_image NAME_bpf_image`, which without clang is empty.
# The source's path is absolute, or relative to the top of the tree.
function(add_bpf_program target source)
  get_filename_component(source ${source} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
  get_filename_component(name ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  set(embedding ${CMAKE_CURRENT_BINARY_DIR}/${name}_bpf_image.c)
  get_property(compile GLOBAL PROPERTY bpf_compile)
  set(contents "")
  if(compile)
    file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/trace/*.h)
    if(CMAKE_GENERATOR MATCHES Ninja OR CMAKE_VERSION VERSION_GREATER_EQUAL 3.20)
      set(dependencies DEPFILE ${object}.d)
    else()
      set(dependencies DEPENDS ${headers})
    endif()
    file(RELATIVE_PATH rule ${CMAKE_BINARY_DIR} ${object})
    add_custom_command(OUTPUT ${object} COMMAND ${compile} -MD -MF ${object}.d -MT ${rule} -c ${source} -o ${object}
                       DEPENDS ${source} ${dependencies} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                       COMMENT "Building BPF object ${name}.bpf.o" COMMAND_EXPAND_LISTS VERBATIM)
    set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS ${object})
    set(contents ".incbin \\\"${object}\\\"")
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/trace/bpf/image.c.in ${embedding} @ONLY)
  target_sources(${target} PRIVATE ${embedding})
endfunction()
