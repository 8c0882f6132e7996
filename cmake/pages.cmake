# The style sheets and scripts of the HTML pages go into programs as strings.
set(page_folder ${PROJECT_SOURCE_DIR}/lib/print/html)
set(PAGE_STYLE ${page_folder}/base.css ${page_folder}/style.css)
set(PAGE_SHELL ${page_folder}/base.js ${page_folder}/names.js ${page_folder}/shell.js)
set(PAGE_LAYOUT ${page_folder}/parts.js ${page_folder}/layout.js)

# Give TARGET a `const unsigned char NAME[]` that holds the files one after the other, and then a NUL.
function(embed_page_files target name)
  set(bytes "")
  foreach(file IN LISTS ARGN)
    get_filename_component(file ${file} ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
    string(APPEND bytes "${hex}")
  endforeach()
  file(GENERATE OUTPUT pages/${name}.c CONTENT
       "extern const unsigned char ${name}[];\nconst unsigned char ${name}[] = { ${bytes} 0 };\n")
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/pages/${name}.c)
endfunction()

embed_page_files(dwarves_objects page_style_css ${PAGE_STYLE})
embed_page_files(dwarves_objects page_shell_js ${PAGE_SHELL})
embed_page_files(dwarves_objects page_layout_js ${PAGE_LAYOUT})
embed_page_files(dwarves_objects page_types_js ${page_folder}/types.js)
embed_page_files(dwarves_objects page_changes_js ${page_folder}/changes.js)

# ostra-cg's report has the same look.
install(FILES ${page_folder}/base.css ${page_folder}/base.js DESTINATION lib/ctracer/ostra/shared)
