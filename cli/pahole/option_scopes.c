/* Which of pahole's options have an effect on which of its reports. A mode is the name of a report, or "btf".
 */
#include "base/util.h"
#include "pahole/reports.h"
#include "unused_options.h"

#define TABLES "packable sizes nr_members nr_methods class_name_len nr_definitions defined_in allocator "
#define SEARCHES "contains find_pointers_to "
#define DEFINITIONS "layouts reorganize "
#define SHOWING_NAMES TABLES SEARCHES DEFINITIONS "top html members "
#define SELECTING TABLES SEARCHES DEFINITIONS "top patch html compile check write_budget members "

static const struct option_scope scopes[] = {
	{ "prefix_filter exclude decl_exclude no_system_types structs unions anon_include "
	  "nested_anon_include "
	  "show_private_classes holes bit_holes hole_size_ge padding_ge packed with_flexible_array "
	  "with_embedded_flexible_array packable skip_missing",
	  SELECTING },
	{ "sort", TABLES SEARCHES DEFINITIONS "html compile write_budget" },
	{ "json", SELECTING "enumerators" },
	{ "word_size", SELECTING "enumerators prettify" },
	{ "short_names", SHOWING_NAMES "enumerators" },
	{ "cacheline_size", SELECTING },
	{ "quiet", DEFINITIONS "enumerators top compile check allocator" },
	{ "verbose", DEFINITIONS "contains top write_budget prettify patch btf" },
	{ "show_reorg_steps", "reorganize" },
	{ "hex", DEFINITIONS "compile prettify members contains" },
	{ "show_decl_info", DEFINITIONS "enumerators compile" },
	{ "flat_arrays", DEFINITIONS "compile members" },
	{ "classes_as_structs", DEFINITIONS "members" },
	{ "expand_types expand_pointers rel_offset fixup_silly_bitfields suppress_aligned_attribute "
	  "suppress_packed "
	  "suppress_force_paddings show_first_biggest_size_base_type_member map",
	  DEFINITIONS },
	{ "allocator", "allocator top" },
	{ "separator", TABLES },
	{ "compile_commands libclang", "patch" },
	{ "public_headers frozen", "patch top" },
	{ "skip_emitting_atomic_typedefs", "compile" },
	{ "btf_features btf_features_strict btf_gen_all btf_gen_floats btf_gen_optimized btf_encode_force "
	  "btf_attributes "
	  "skip_encoding_btf_inconsistent_proto skip_encoding_btf_vars skip_encoding_btf_enum64 "
	  "skip_encoding_btf_decl_tag skip_encoding_btf_type_tag",
	  "btf" },
};

/* These count wherever --packable chooses the types, too. */
static const struct option_scope constraints = { "pin together same_cacheline keep_cachelines",
						 "reorganize patch top html" };

bool report_takes_short_names(const struct report_kind *kind)
{
	return has_word(SHOWING_NAMES, kind->name);
}

void remark_unused_by_report(const struct options *options, const struct report_kind *kind)
{
	bool shows_enums = option_was_given("contains_enumerator");
	char what[64];

	snprintf(what, sizeof(what), "the report '%s'", kind->name);
	remark_unused_options(scopes, ARRAY_SIZE(scopes), shows_enums ? "enumerators" : kind->name,
			      shows_enums ? "--contains_enumerator" : what);
	if (!options->selection.packable)
		remark_unused_options(&constraints, 1, kind->name, what);
}

void remark_unused_by_btf(void)
{
	remark_unused_options(scopes, ARRAY_SIZE(scopes), "btf", "writing BTF");
	remark_unused_options(&constraints, 1, "btf", "writing BTF");
}
