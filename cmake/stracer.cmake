include_guard()
include(${CMAKE_CURRENT_LIST_DIR}/trace_bpf.cmake)

# System calls: their tables, recording them, and decoding the records.
add_trace_layer(syscall trace_bpf)
add_bpf_program(trace_syscall trace/syscall/kernel/calls.bpf.c)
add_bpf_program(trace_syscall trace/syscall/kernel/filtered_calls.bpf.c)
add_bpf_program(trace_syscall trace/syscall/kernel/question.bpf.c)
target_link_libraries(stracer PRIVATE trace_syscall m)

# Numbers and names of values come from the headers of the machine that we compile for.
set(tables ${PROJECT_SOURCE_DIR}/trace/syscall/tables)
separate_arguments(preprocess NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
list(PREPEND preprocess ${CMAKE_C_COMPILER})
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND preprocess --target=${CMAKE_C_COMPILER_TARGET})
endif()
if(CMAKE_SYSROOT)
  list(APPEND preprocess --sysroot=${CMAKE_SYSROOT})
endif()
foreach(headers kernel libc compat)
  set(constants ${CMAKE_CURRENT_BINARY_DIR}/${headers}_constants.c)
  add_custom_command(OUTPUT ${constants}
                     COMMAND ${CMAKE_COMMAND} -DHEADERS=${headers} -DOUTPUT=${constants} "-DCOMPILE=${preprocess}"
                             -P ${tables}/derive.cmake
                     DEPENDS ${tables}/derive.cmake ${tables}/constants.txt VERBATIM)
  target_sources(trace_syscall PRIVATE ${constants})
endforeach()

set(calls_table ${tables}/calls.txt)
configure_file(${tables}/calls_text.c.in calls_text.c @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/calls_text.c PROPERTIES OBJECT_DEPENDS ${calls_table})
target_sources(trace_syscall PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/calls_text.c)
