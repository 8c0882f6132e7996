# The patcher still exits on errors, so it is compiled into pahole and not into the library.
file(GLOB_RECURSE patch_sources CONFIGURE_DEPENDS lib/patch/*.c)
get_target_property(other_sources dwarves_objects SOURCES)
list(REMOVE_ITEM other_sources ${patch_sources})
set_target_properties(dwarves_objects PROPERTIES SOURCES "${other_sources}")
target_sources(pahole PRIVATE ${patch_sources})
