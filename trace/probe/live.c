#include "probe/live.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "probe/definition.h"
#include "probe/subject.h"

static bool read_whole(const char *path, struct out *bytes)
{
	struct dwarves_error *error = tracefs_read(*path == '/' ? "" : ".", path + (*path == '/'), bytes);
	bool is_read = !error;

	error_free(error);
	return is_read;
}

static struct dwarves_error *cannot_tell(const struct probe_target *target, const char *reason)
{
	return error_in_file(error_with_code(DWARVES_ERROR_UNSUPPORTED,
					     "cannot be checked against what is running: %s", reason),
			     target->info.path);
}

static struct dwarves_error *is_other_build(const struct probe_target *target, const char *evidence)
{
	return error_in_file(error_new("is not the build of the %s that is running: its %s differs",
				       target->info.module ? "module" : "kernel", evidence),
			     target->info.path);
}

/* In its note, a build ID follows the owner's name. */
static bool notes_have(const struct out *notes, const struct dwarves_file_info *info)
{
	for (size_t at = 0; at + sizeof("GNU") + info->build_id_size <= notes->length; at += 4)
		if (memcmp(notes->text + at, "GNU", sizeof("GNU")) == 0 &&
		    memcmp(notes->text + at + sizeof("GNU"), info->build_id, info->build_id_size) == 0)
			return true;
	return false;
}

static struct dwarves_error *check_build_id(struct probe_target *target, struct out *notes)
{
	const struct dwarves_file_info *info = dwarves_file_info(target->info.file);
	const char *module = target->info.module;

	if (module && !path_exists(target_format(target, "/sys/module/%s/initstate", module)))
		return cannot_tell(target, "the module is not loaded");
	if (!info->build_id_size)
		return cannot_tell(target, "it has no build ID");
	if (!read_whole(module ? target_format(target, "/sys/module/%s/notes/.note.gnu.build-id", module)
			       : "/sys/kernel/notes",
			notes))
		return notes->failure ? error_no_memory()
				      : cannot_tell(target, "/sys does not tell the build ID");
	return notes_have(notes, info) ? NULL : is_other_build(target, "build ID");
}

static struct dwarves_error *check_btf(struct probe_target *target, struct out *running)
{
	const char *path = target_format(target, "/sys/kernel/btf/%s", target->info.module ?: "vmlinux");
	struct out given = { 0 };

	if (!target->btf || strcmp(path, target->info.path) == 0)
		return NULL;
	if (!read_whole(path, running))
		return running->failure ? error_no_memory() : cannot_tell(target, "the kernel shows no BTF");

	bool is_same = read_whole(target->info.path, &given) && given.length == running->length &&
		       memcmp(given.text, running->text, given.length) == 0;
	struct dwarves_error *error = given.failure ? error_no_memory() : NULL;

	out_discard(&given);
	return error || is_same ? error : is_other_build(target, "BTF");
}

struct dwarves_error *live_check_build(struct probe_target *target)
{
	struct out running = { 0 };
	struct dwarves_error *error = NULL;

	/* A uprobe goes into the very file that was read, and its debug file was found by its build ID or
	 * checksum. */
	if (target->info.kind != PROBE_PROGRAM)
		error = target->info.file ? check_build_id(target, &running) : check_btf(target, &running);
	else if (target->info.machine != probe_host_machine())
		error = error_in_file(error_new("is for another machine than this one"), target->info.path);
	out_discard(&running);
	target_check(target, error);
	return target_take_error(target);
}

bool live_has_event(const char *root, const char *group, const char *event)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events/%s/%s", root, group, event);
	return path_exists(path);
}

/* A fetch cannot say of which module a symbol is. The kernel would take the first of its namesakes. */
static struct dwarves_error *check_data_symbols(struct probe_target *target, const struct probe_event *event)
{
	struct out kallsyms = { 0 };
	struct dwarves_error *error = NULL;

	for (size_t i = 0; target->info.module && !error && i < event->site_count * event->argument_count;
	     i++) {
		const struct probe_site *site = &event->sites[i / event->argument_count];
		const char *symbol = definition_fetch(target, &site->values[i % event->argument_count],
						      site->place.address)
					     .data_symbol;

		if (!symbol || (!kallsyms.length && !read_whole("/proc/kallsyms", &kallsyms)))
			continue;

		const char *needle = target_format(target, " %s", symbol),
			   *own = target_format(target, "\t[%s]\n", target->info.module);

		for (const char *at = out_peek(&kallsyms);
		     !target->error && !error && (at = strstr(at, needle));) {
			at += strlen(needle);
			if (strchr("\t\n", *at) && strncmp(at, own, strlen(own)) != 0)
				error = error_new("%s: the kernel or another module has a symbol %s too, and "
						  "tracefs cannot tell them apart",
						  event->point, symbol);
		}
	}
	target_has_memory(target, !kallsyms.failure);
	out_discard(&kallsyms);
	return error;
}

static struct dwarves_error *define_site(struct probe_target *target, const char *root,
					 enum tracefs_list list, const struct probe_event *event,
					 const struct probe_site *site)
{
	const char *line = definition_line(target, event, site, false),
		   *anchored = definition_line(target, event, site, true);
	struct dwarves_error *error = target_take_error(target) ?: tracefs_define(root, list, line);

	/* A module has a function of the same name. */
	if (!error || error->errno_value != EADDRNOTAVAIL || strcmp(line, anchored) == 0)
		return error;
	error_free(error);
	return tracefs_define(root, list, anchored);
}

struct dwarves_error *live_add(struct probe_target *target, const char *root, const struct probe_event *event)
{
	enum tracefs_list list = target->info.kind == PROBE_PROGRAM ? TRACEFS_UPROBES : TRACEFS_KPROBES;
	size_t defined = 0;

	if (live_has_event(root, event->group, event->name))
		return error_prefix(error_from_errno(EEXIST), "%s:%s", event->group, event->name);

	struct dwarves_error *error = check_data_symbols(target, event);

	while (!error && defined < event->site_count)
		defined += !(error = define_site(target, root, list, event, &event->sites[defined]));
	if (error && defined)
		error_free(tracefs_delete(root, list, event->group, event->name));
	return error;
}

/* [MODULE:]SYMBOL[+OFFSET], ADDRESS or PATH:OFFSET[(SEMAPHORE)]. It is cut up in place. */
static bool parse_place(char *place, struct live_site *site)
{
	char *colon = strrchr(place, ':');

	if (colon)
		*colon = '\0';
	if (site->list == TRACEFS_UPROBES) {
		site->path = place;
		site->offset = colon ? strtoull(colon + 1, NULL, 0) : 0;
		return colon;
	}

	char *symbol = colon ? colon + 1 : place, *plus = strchr(symbol, '+');

	if (plus)
		*plus = '\0';
	site->module = colon ? place : NULL;
	site->symbol = strncmp(symbol, "0x", 2) == 0 ? NULL : symbol;
	site->offset = strtoull(plus ? plus + 1 : site->symbol ? "0" : symbol, NULL, 0);
	return *symbol;
}

bool live_site_parse(const char *definition, enum tracefs_list list, struct arena *arena,
		     struct live_site *site)
{
	char *words = path_format(arena, "%s", definition),
	     *names = arena_zalloc(arena, strlen(definition) + 1), *rest = NULL;

	*site = (struct live_site){ .definition =
					    words && names ? path_format(arena, "%s", definition) : NULL,
				    .list = list,
				    .is_return = *definition == 'r',
				    .argument_names = names };
	if (!site->definition)
		return false;

	char *head = strtok_r(words, " ", &rest), *place = head ? strtok_r(NULL, " ", &rest) : NULL;
	char *colon = place ? strchr(head, ':') : NULL, *slash = colon ? strchr(colon, '/') : NULL;

	if (!slash)
		return false;
	*slash = '\0';
	site->group = colon + 1;
	site->event = slash + 1;
	for (char *argument, *end = names; (argument = strtok_r(NULL, " ", &rest));)
		end += sprintf(end, "%s%.*s", end == names ? "" : " ", (int)strcspn(argument, "="), argument);
	return parse_place(place, site);
}

static bool find_address(struct probe_target *target, const struct live_site *site, uint64_t *address)
{
	if (site->path)
		return dwarves_file_address_of_offset(target->info.file, site->offset, address);

	struct symbols named = site->symbol ? target_symbols(target, site->symbol) : (struct symbols){ 0 };

	*address = named.count ? named.items[0]->address + site->offset : 0;
	return named.count == 1;
}

const char *live_site_point(struct probe_target *target, const struct live_site *site)
{
	uint64_t address;

	if (!target->info.file || !find_address(target, site, &address))
		return NULL;

	const struct stop stop = stop_at_address(target, address);
	const struct dwarves_line *row =
		stop.body && stop.kind != STOP_ENTRY ? body_statement_at(stop.body, address) : NULL;
	const struct dwarves_function *function = row ? body_function_of(stop.body, row) : NULL;
	const char *ending = site->is_return ? "%return" : "";

	if (!function && stop.instance)
		function = stop.instance->function;

	const struct dwarves_position *position = function_position(function);

	if (position && row && row->line > position->line)
		ending = target_format(target, ":%" PRIu64, row->line - position->line);
	if (function && position)
		return target_format(target, "%s%s@%s", function->entity->qualified_name, ending,
				     same_source(position->file, position->unit) ? position->unit
										 : position->file);

	const struct dwarves_file_symbol *symbol = target_symbol_at(target, address);

	if (symbol && address > symbol->address)
		ending = target_format(target, "+%" PRIu64, address - symbol->address);
	return symbol ? target_format(target, "%s%s", symbol_title(target, symbol->name, false), ending)
		      : NULL;
}
