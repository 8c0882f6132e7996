# libbpf removes the duplicates from the BTF that we write, and what a module shares with its base.
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.1)
target_link_libraries(dwarves_objects PUBLIC PkgConfig::LIBBPF)

# The commands find the running kernel's vmlinux by its build ID.
target_link_libraries(dwarves_cli PRIVATE PkgConfig::DEPENDENCIES)

configure_file(btfdiff btfdiff COPYONLY)
install(PROGRAMS btfdiff TYPE BIN)
