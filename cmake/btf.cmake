# Of libbpf, the library uses only the header that describes BTF's records.
pkg_check_modules(LIBBPF REQUIRED libbpf>=1.1)
target_include_directories(dwarves_objects SYSTEM PUBLIC ${LIBBPF_INCLUDE_DIRS})

configure_file(btfdiff btfdiff COPYONLY)
install(PROGRAMS btfdiff TYPE BIN)
