# CPack runs this on the staged files, to put them as Debian has them.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

# Debian's zsh does not search site-functions below /usr.
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(RENAME ${share}/doc/dwarves ${share}/doc/${CPACK_PACKAGE_NAME})
file(RENAME ${share}/doc/${CPACK_PACKAGE_NAME}/LICENSE ${share}/doc/${CPACK_PACKAGE_NAME}/copyright)
execute_process(COMMAND gzip -9 --no-name --recursive ${share}/man COMMAND_ERROR_IS_FATAL ANY)

# One build of the Python package serves every Python 3.
set(lib ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/lib)
file(GLOB python_package ${lib}/python3.*/*-packages/dwarves)
if(python_package)
  file(MAKE_DIRECTORY ${lib}/python3/dist-packages)
  file(RENAME ${python_package} ${lib}/python3/dist-packages/dwarves)
  file(GLOB emptied ${lib}/python3.*)
  file(REMOVE_RECURSE ${emptied})
endif()
