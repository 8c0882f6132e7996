# Writes the C table of the constants that constants.txt asks of one set of headers.
#
#   cmake -DHEADERS=kernel -DOUTPUT=kernel_constants.c "-DCOMPILE=cc;--sysroot=..." -P derive.cmake
#
# Only names are taken from the preprocessor. The table says { "open_flags", "DIRECT", O_DIRECT }, so the values
# are the compiler's, and a cross-build runs nothing for the target.
cmake_minimum_required(VERSION 3.19)

# The kernel's and libc's headers define the same structs, and the two lists of calls the same macros.
set(kernel_headers asm/unistd.h asm/errno.h asm/ioctls.h asm/poll.h asm/prctl.h asm/termbits.h linux/capability.h
    linux/close_range.h linux/eventpoll.h linux/falloc.h linux/fcntl.h linux/fs.h linux/futex.h linux/inotify.h
    linux/io_uring.h linux/ipc.h linux/keyctl.h linux/magic.h linux/memfd.h linux/mman.h linux/mount.h linux/net.h
    linux/netlink.h linux/openat2.h linux/perf_event.h linux/prctl.h linux/ptrace.h linux/random.h linux/reboot.h
    linux/resource.h linux/sched.h linux/seccomp.h linux/shm.h linux/signal.h linux/sockios.h linux/stat.h
    linux/time.h linux/timerfd.h linux/wait.h linux/xattr.h)
set(libc_headers fcntl.h netinet/in.h netinet/tcp.h netinet/udp.h sys/eventfd.h sys/mount.h sys/socket.h sys/stat.h
    sys/statvfs.h unistd.h)
set(compat_headers asm/unistd_32.h)
set(x86_headers asm/prctl.h asm/unistd_32.h)

set(includes "")
foreach(header IN LISTS ${HEADERS}_headers)
  if(header IN_LIST x86_headers)
    string(APPEND includes "#ifdef __x86_64__\n#include <${header}>\n#endif\n")
  else()
    string(APPEND includes "#if __has_include(<${header}>)\n#include <${header}>\n#endif\n")
  endif()
endforeach()
file(WRITE ${OUTPUT}.h "${includes}")
execute_process(COMMAND ${COMPILE} -D_GNU_SOURCE -E -dD -P -x c ${OUTPUT}.h -o ${OUTPUT}.i
                COMMAND_ERROR_IS_FATAL ANY)
file(READ ${OUTPUT}.i text)
file(REMOVE ${OUTPUT}.h ${OUTPUT}.i)
string(REGEX MATCHALL "#define [A-Za-z_0-9]+ [^\"\n]" macros "${text}")
string(REGEX REPLACE "#define ([A-Za-z_0-9]+) [^\"\n]" "\\1" macros "${macros}")
list(REMOVE_DUPLICATES macros)

set(rows "")
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/constants.txt requests REGEX "^[a-z0-9_]+ +${HEADERS} ")
foreach(request IN LISTS requests)
  string(REGEX MATCHALL "[^ ]+" columns "${request} -")
  list(POP_FRONT columns family headers mask prefix pattern except)
  string(REGEX REPLACE "^-$" "" prefix ${prefix})
  string(LENGTH "${prefix}" prefix_length)
  set(names ${macros})
  list(FILTER names INCLUDE REGEX "^${prefix}(${pattern})$")
  list(FILTER names EXCLUDE REGEX "^${prefix}(${except})$")
  foreach(name IN LISTS names)
    string(SUBSTRING ${name} ${prefix_length} -1 shown)
    if(mask STREQUAL flag)
      set(row "FLAG_CONSTANT(\"${family}\", \"${shown}\", ${name})")
    elseif(mask STREQUAL enum)
      set(row "FIELD_CONSTANT(\"${family}\", \"${shown}\", ${name}, -1)")
    else()
      set(row "FIELD_CONSTANT(\"${family}\", \"${shown}\", ${name}, ${mask})")
    endif()
    string(APPEND rows "#ifdef ${name}\n\t${row},\n#endif\n")
  endforeach()
endforeach()

file(WRITE ${OUTPUT} "/* Written by derive.cmake. */\n${includes}\n#include \"syscall/tables/derived.h\"\n\n"
                     "const struct derived_constant ${HEADERS}_constants[] = {\n${rows}\t{ 0 },\n};\n")
