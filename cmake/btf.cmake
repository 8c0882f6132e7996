# Of libbpf, the library uses only the header that describes BTF's records.
pkg_check_modules(LIBBPF REQUIRED libbpf>=1.1)
target_include_directories(dwarves_objects SYSTEM PUBLIC ${LIBBPF_INCLUDE_DIRS})

# The commands find the running kernel's vmlinux by its build ID.
target_link_libraries(dwarves_cli PRIVATE PkgConfig::DEPENDENCIES)

configure_file(btfdiff btfdiff COPYONLY)
install(PROGRAMS btfdiff TYPE BIN)
