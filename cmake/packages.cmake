# What other builds and shells need to find an installation, and the packages that CPack makes of it.
include(CMakePackageConfigHelpers)

set(package_summary "See and improve how programs lay out and use their data")
set(package_files ${PROJECT_BINARY_DIR}/packaging)

# No installed file names the prefix, so that a tarball works wherever it is unpacked.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/dwarves.pc.in ${package_files}/dwarves.pc @ONLY)
install(FILES ${package_files}/dwarves.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

write_basic_package_version_file(${package_files}/dwarves-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT dwarves NAMESPACE dwarves:: FILE dwarves-targets.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/dwarves)
install(FILES packaging/dwarves-config.cmake ${package_files}/dwarves-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/dwarves)

list(JOIN commands " " command_words)
configure_file(packaging/completion.zsh ${package_files}/_dwarves @ONLY)
install(FILES ${package_files}/_dwarves DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
foreach(command IN LISTS commands)
  configure_file(packaging/completion.bash ${package_files}/${command} @ONLY)
  install(FILES ${package_files}/${command} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR} FILES_MATCHING PATTERN *.c PATTERN *.h PATTERN *.py)

set(CPACK_GENERATOR DEB TGZ)
# Debian has a package called dwarves, which a package of that name would be "upgraded" to.
set(CPACK_PACKAGE_NAME dwarves-tools)
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The dwarves maintainers" CACHE STRING "The Maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${package_summary})
set(CPACK_PACKAGE_DESCRIPTION
    "pahole shows the holes in structs, repacks them and writes BTF. codiff compares
two builds, and pglobal and pfunct list variables and functions. pheat finds hot
and contended members, pprobe shows values at a line, stracer system calls, and
ctracer a struct's methods. Their libraries and a Python package come with them.

This is an independent implementation that takes the options of the
established dwarves suite.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian.cmake)
set(CPACK_SOURCE_GENERATOR "")

# Builds that depend on Debian's pahole ask for the version that --version prints.
file(STRINGS cli/command.h compatible_version REGEX "define COMPATIBLE_VERSION ")
string(REGEX MATCH "[0-9.]+" compatible_version "${compatible_version}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS "pahole, dwarves")
set(CPACK_DEBIAN_PACKAGE_REPLACES ${CPACK_DEBIAN_PACKAGE_CONFLICTS})
set(CPACK_DEBIAN_PACKAGE_PROVIDES "pahole (= ${compatible_version}), dwarves (= ${compatible_version})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "make, gcc, libc6-dev, python3, python3-jinja2, python3-numpy, python3-pil, libclang1-19 | libclang1")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
