# The Python package. Its extensions use the stable ABI, so one build serves Python 3.10 and all later ones.
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python3_Development.Module_FOUND)
  message(WARNING "Leaving out the Python package: it needs the headers of Python 3.10 or later (python3-dev)")
  return()
endif()

# Debian's Python searches dist-packages below /usr and /usr/local, and site-packages everywhere else.
set(python_leaf site-packages)
if(EXISTS /etc/debian_version AND CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
  set(python_leaf dist-packages)
endif()
set(DWARVES_PYTHON_DIR lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/${python_leaf}
    CACHE STRING "Where the Python package is installed, below the prefix")
set(python_package ${DWARVES_PYTHON_DIR}/dwarves)
file(RELATIVE_PATH package_to_lib ${CMAKE_INSTALL_PREFIX}/${python_package} ${CMAKE_INSTALL_FULL_LIBDIR})

# With PYTHONPATH=BUILD/python, the package works from the build directory.
set(built_package ${PROJECT_BINARY_DIR}/python/dwarves)
file(MAKE_DIRECTORY ${built_package})
file(GLOB python_sources CONFIGURE_DEPENDS python/dwarves/*.py python/dwarves/*.pyi python/dwarves/py.typed)
foreach(source IN LISTS python_sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${built_package}/${name} SYMBOLIC)
endforeach()
install(FILES ${python_sources} DESTINATION ${python_package} COMPONENT python)

file(GLOB extension_sources CONFIGURE_DEPENDS python/extension/*.c)
add_library(dwarves_python MODULE ${extension_sources})
target_link_libraries(dwarves_python PRIVATE dwarves-trace Python3::Module)
# In a wheel, the libraries lie beside the extension.
set_target_properties(dwarves_python PROPERTIES PREFIX "" OUTPUT_NAME _dwarves SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${built_package} INSTALL_RPATH "$ORIGIN;$ORIGIN/${package_to_lib}")
install(TARGETS dwarves_python DESTINATION ${python_package} COMPONENT python)
