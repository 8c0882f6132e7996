/* The library's entry for reading functions, variables and symbols. */
#include "dwarves.h"

#include "base/deep_stack.h"
#include "model/annotation.h"
#include "model/program.h"
#include "print/declarator.h"
#include "print/text/text.h"

const struct dwarves_type *dwarves_type_definition_in(const struct dwarves_type *type, size_t unit)
{
	struct listing listing = { .units = &(struct unit_link){ .unit = unit } };

	return type_definition(type, &(struct dwarves_type){ .listing = &listing });
}

const struct dwarves_type *dwarves_type_parameter(const struct dwarves_type *type, size_t index)
{
	return type->key.kind == DWARVES_FUNCTION && index < type->key.field_count ? type->fields[index].type
										   : NULL;
}

const struct dwarves_function *dwarves_model_function(const struct dwarves_model *model, size_t index)
{
	return model_function(model, index);
}

const struct dwarves_variable *dwarves_model_variable(const struct dwarves_model *model, size_t index)
{
	return model_variable(model, index);
}

const struct dwarves_symbol *dwarves_model_symbol(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->symbols.count ? &program->symbols.items[index]->info : NULL;
}

const struct dwarves_copy *dwarves_function_copy(const struct dwarves_function *function, size_t index)
{
	const struct function *whole = (const struct function *)function;

	return index < whole->instance_count ? &whole->instances[index]->info : NULL;
}

const struct dwarves_local *dwarves_copy_local(const struct dwarves_copy *copy, size_t index)
{
	const struct instance *whole = (const struct instance *)copy;

	return index < whole->local_count ? &whole->locals[index].info : NULL;
}

const struct dwarves_location *dwarves_local_location(const struct dwarves_local *local, uint64_t address)
{
	return local_location(local, address);
}

static struct dwarves_error *take_text(struct printer *printer, const struct dwarves_type *subject,
				       char **out)
{
	char *text = strdup(out_peek(&printer->out));
	struct dwarves_error *error = printer_finish(printer, subject);

	if (error || !text) {
		free(text);
		return error ? error : error_no_memory();
	}
	*out = text;
	return NULL;
}

static void print_with_body(struct printer *printer, const struct declaration *declaration,
			    const struct specifier *specifier)
{
	if (specifier->qualifiers & 1U << DWARVES_CONST)
		out_text(&printer->out, "const ");
	if (specifier->qualifiers & 1U << DWARVES_VOLATILE)
		out_text(&printer->out, "volatile ");
	if (specifier->qualifiers & 1U << DWARVES_ATOMIC)
		out_text(&printer->out, "_Atomic ");
	printer->opts.flags |= DWARVES_PRINT_QUIET;
	text_type(printer, specifier->type, NULL);
	/* The declarator takes the place of the semicolon. */
	printer->out.length -= !printer->out.failure;
	print_declarator(printer, declaration, 0);
}

static struct dwarves_error *declare_type(const struct dwarves_type *type, const char *name,
					  const struct dwarves_print_opts *opts, char **out)
{
	struct declaration declaration = { .type = type, .name = name };
	struct printer printer;

	printer_start(&printer, opts, NULL);

	struct specifier specifier = declaration_specifier(&printer, &declaration);

	if (specifier.has_body && !printer_wants(&printer, DWARVES_PRINT_QUIET))
		print_with_body(&printer, &declaration, &specifier);
	else
		print_declaration(&printer, &declaration, printer.opts.type_width);
	return take_text(&printer, type, out);
}

DEEP_STACK_WRAPPER(declare_type, const struct dwarves_type *, const char *, const struct dwarves_print_opts *,
		   char **)

struct dwarves_error *dwarves_type_declaration(const struct dwarves_type *type, const char *name,
					       const struct dwarves_print_opts *opts, char **out)
{
	return (printing_is_deep(type, opts) ? declare_type_on_deep_stack : declare_type)(type, name, opts,
											  out);
}

/* `operator int`, unlike `operator new` and `operator+`, has its result in its name. */
static bool is_conversion(const char *name)
{
	static const char *const others[] = { "new", "delete", "co_await", "\"\"" };

	if (strncmp(name, "operator ", strlen("operator ")) != 0)
		return false;
	name += strlen("operator ");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strncmp(name, others[i], strlen(others[i])) == 0 &&
		    strchr(" [<", name[strlen(others[i])]))
			return false;
	return true;
}

/* `using Base::Base` in Derived makes one with the name of the base, and the symbol _ZN7DerivedCI24BaseEi. */
static bool is_inherited_constructor(const char *symbol, const char *class)
{
	size_t length = strcspn(class, "<");

	for (const char *at = symbol; at && (at = strstr(at, "CI")); at++) {
		bool follows_class = class[length] ? at > symbol && at[-1] == 'E'
						   : (size_t)(at - symbol) > length &&
							     !strncmp(at - length, class, length);

		if (follows_class && at[2] >= '1' && at[2] <= '5')
			return true;
	}
	return false;
}

/* Whether @function is a constructor, a destructor or a conversion, which C++ writes without a result. */
static bool has_no_result(const struct function *function)
{
	const struct dwarves_entity *entity = &function->entity.info;
	const struct scope *class = function->entity.scope;
	const struct dwarves_type *prototype = entity->type;
	bool takes_this = prototype->key.field_count && (prototype->fields[0].flags & FIELD_ARTIFICIAL);

	if (!takes_this || !class)
		return false;

	size_t length = strcspn(entity->name, "<");
	bool is_named_like_class =
		length == strcspn(class->name, "<") && !strncmp(entity->name, class->name, length);

	return *entity->name == '~' || is_named_like_class || is_conversion(entity->name) ||
	       is_inherited_constructor(entity->linkage_name, class->name);
}

static struct dwarves_error *declare_function(const struct dwarves_function *function,
					      const struct dwarves_print_opts *opts, char **out)
{
	const struct dwarves_entity *entity = function->entity;
	struct field *parameters = calloc(function->parameter_count + 1, sizeof(*parameters));
	struct printer printer;

	if (!parameters)
		return error_no_memory();
	printer_start(&printer, opts, NULL);
	for (size_t i = 0; i < function->parameter_count; i++) {
		parameters[i] = entity->type->fields[i];
		if (!printer_wants(&printer, DWARVES_PRINT_NO_PARAMETER_NAMES))
			parameters[i].name = function->parameter_names[i];
	}

	struct declaration declaration = { .type = entity->type,
					   .name = entity->qualified_name,
					   .parameters = parameters };

	print_tags(&printer, entity->type, ANNOTATES_WHOLE);
	if (has_no_result((const struct function *)function)) {
		out_name(&printer.out, entity->qualified_name);
		print_parameters(&printer, entity->type, parameters);
	} else {
		print_declaration(&printer, &declaration, 0);
	}
	free(parameters);
	return take_text(&printer, entity->type, out);
}

DEEP_STACK_WRAPPER(declare_function, const struct dwarves_function *, const struct dwarves_print_opts *,
		   char **)

struct dwarves_error *dwarves_function_declaration(const struct dwarves_function *function,
						   const struct dwarves_print_opts *opts, char **out)
{
	return (printing_is_deep(function->entity->type, opts) ? declare_function_on_deep_stack
							       : declare_function)(function, opts, out);
}

const char *dwarves_function_tag(const struct dwarves_function *function, size_t index, int *parameter)
{
	const struct dwarves_type *prototype = function->entity->type;

	if (index >= prototype->key.enumerator_count)
		return NULL;

	const struct dwarves_enumerator *tag = &prototype->enumerators[index];

	*parameter = tag->value < prototype->key.field_count ? (int)tag->value : -1;
	return tag->name;
}

const char *dwarves_symbol_status_name(enum dwarves_symbol_status status)
{
	static const char *const names[] = {
		[DWARVES_SYMBOL_UNJUDGED] = "unjudged", [DWARVES_SYMBOL_DESCRIBED] = "described",
		[DWARVES_SYMBOL_ALIAS] = "alias",	[DWARVES_SYMBOL_DECLARED] = "declared",
		[DWARVES_SYMBOL_INSIDE] = "inside",	[DWARVES_SYMBOL_IMPORTED] = "imported",
		[DWARVES_SYMBOL_INDIRECT] = "indirect", [DWARVES_SYMBOL_GENERATED] = "generated",
		[DWARVES_SYMBOL_LABEL] = "label",	[DWARVES_SYMBOL_ASSEMBLY] = "assembly",
		[DWARVES_SYMBOL_OMITTED] = "omitted",	[DWARVES_SYMBOL_NO_DEBUG_INFO] = "no_debug_info",
	};

	return names[(size_t)status < ARRAY_SIZE(names) ? status : DWARVES_SYMBOL_UNJUDGED];
}
