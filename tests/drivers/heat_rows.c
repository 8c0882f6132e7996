/*
 * heat_rows PROFILE [VMLINUX [SYMFS]]: what trace/heat makes of a profile, as lines of tab-separated fields.
 *
 *	row	binary address samples outcome reason flags width type offset path variable by-address
 *addressed latency other-core touch	address offset object samples with	address is-loop neighbour...
 *	beside	address companion offset is-before
 */
#include <inttypes.h>
#include <stdlib.h>

#include "heat/heat.h"

static void check(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "heat_rows: %s\n", dwarves_error_message(error));
	exit(1);
}

static void print_row(const struct heat_row *row)
{
	const struct heat_access *access = row->site->access;
	const struct heat_member *member = row->member;

	printf("row\t%s\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t%u\t%u\t%s\t%" PRIu64 "\t%s\t%s\t%d\t%" PRIu64
	       "\t%" PRIu64 "\t%" PRIu64 "\n",
	       row->site->binary ? row->site->binary->name : "", access->address, row->samples,
	       heat_outcome_name(row->outcome), heat_reason_name(row->reason), row->flags, access->width,
	       member ? member->type->name : "", row->offset, member ? member->path : "", row->variable ?: "",
	       row->is_by_address, row->addressed_samples, row->latency, row->levels[HEAT_LEVEL_OTHER_CORE]);
}

static void print_neighbours(const struct heat_site *site)
{
	struct heat_neighbours neighbours;

	check(heat_code_neighbours(site->code, site->access->address, &neighbours));
	printf("with\t%" PRIu64 "\t%d", site->access->address, neighbours.is_loop);
	for (size_t i = 0; i < neighbours.together_count; i++)
		printf("\t%s", neighbours.together[i]->member->path);
	putchar('\n');
}

static void print_companions(const struct heat_charge *charge)
{
	for (size_t i = 0; i < charge->companion_count; i++)
		printf("beside\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%d\n", charge->site->access->address,
		       charge->companions[i].access->address, charge->companions[i].location.offset,
		       charge->companions[i].is_before);
}

int main(int argc, char **argv)
{
	const struct search_paths paths = { .vmlinux = argc > 2 ? argv[2] : NULL,
					    .symfs = argc > 3 ? argv[3] : NULL };
	const struct heat_opts opts = { .wants_companions = getenv("HEAT_DETAILS") };
	const struct heat_row *row;
	const struct sample *sample;
	struct profile *profile;
	struct heat_charge charge;
	struct heat_touch touch;
	struct heat *heat;

	if (argc < 2)
		return 64;
	check(profile_open(argv[1], &paths, &profile));
	check(heat_new(&opts, &heat));
	for (check(profile_next(profile, &sample)); sample; check(profile_next(profile, &sample))) {
		check(heat_add(heat, sample, NULL, &charge));
		print_companions(&charge);
	}
	check(heat_finish(heat));
	for (size_t i = 0; (row = heat_row(heat, i)); i++) {
		print_row(row);
		if (opts.wants_companions && row->site->code)
			print_neighbours(row->site);
	}
	for (size_t i = 0; opts.wants_companions && heat_touch(heat, i, &touch); i++)
		printf("touch\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
		       touch.row->site->access->address, touch.offset, touch.object, touch.samples);
	for (size_t i = 0; heat_remark(heat, i); i++)
		fprintf(stderr, "heat_rows: %s\n", heat_remark(heat, i));
	heat_free(heat);
	profile_close(profile);
	return 0;
}
