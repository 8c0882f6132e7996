#include "btf/write/writer.h"

#include <errno.h>

#include "base/path.h"
#include "base/replacement.h"
#include "base/workers.h"
#include "btf/write/distill.h"
#include "btf/write/encoder.h"
#include "btf/write/merge.h"
#include "btf/write/store.h"
#include "model/program_symbols.h"

/* With fewer, a second thread costs more than it saves. */
#define MANY_SYMBOLS 1000

static bool is_distilled(const struct btf_writer *writer)
{
	return writer->base_path && (writer->opts->features & DWARVES_BTF_DISTILLED_BASE);
}

/* The kernel's build calls its file NAME.BTF.1; a damaged one from an earlier run may be replaced too. */
static bool is_btf_file(const char *path, struct span start)
{
	return bytes_are_btf(start) || (strcasestr(path_base(path), ".btf") && !format_of(start));
}

static struct dwarves_error *check_detached(const struct btf_writer *writer)
{
	const char *inputs[] = { writer->path, writer->base_path };
	struct overwrite_rule rule = {
		.kind = "BTF", .is_of_kind = is_btf_file, .inputs = inputs, .input_count = ARRAY_SIZE(inputs)
	};

	if (is_distilled(writer))
		return error_with_code(
			DWARVES_ERROR_BAD_ARGUMENT,
			"a detached file has no room for a distilled base: store the BTF in its input");
	return replacement_check(writer->opts->detached, &rule);
}

static struct dwarves_error *open_input(struct btf_writer *writer)
{
	source_list sources = { 0 };

	if (stat(writer->path, &writer->as_read) != 0)
		return error_from_errno(errno);
	if (!writer->opts->detached && S_ISFIFO(writer->as_read.st_mode))
		return error_with_code(DWARVES_ERROR_BTF_NOT_IN_PLACE,
				       "is a pipe: write the BTF to another file");

	struct dwarves_error *error = sources_list(writer->path, &writer->arena, &sources);

	if (!error && sources.items[0].in_archive)
		error = error_with_code(
			DWARVES_ERROR_UNSUPPORTED,
			"is an archive: BTF describes one ELF file, so link its members first");
	if (!error) {
		writer->source = sources.items[0];
		error = object_open_source(&writer->source, &writer->object);
	}
	vector_free(&sources);
	return error || writer->opts->detached ? error : store_check_object(&writer->object);
}

static struct dwarves_error *open_base(struct btf_writer *writer)
{
	struct dwarves_error *error = btf_file_map_base(writer->base_path, &writer->base);

	/* Merging checks what it reads of the base, but distilling does not. */
	if (!error && is_distilled(writer))
		error = error_prefix(blob_link(&writer->base.blob, NULL), "base %s", writer->base_path);
	if (!error && writer->base.blob.big_endian != writer->object.target.big_endian)
		return error_new("its base %s has the other byte order", writer->base_path);
	return error;
}

struct dwarves_error *btf_writer_open(struct btf_writer *writer)
{
	struct dwarves_error *error = writer->opts->detached ? check_detached(writer) : NULL;

	if (error)
		return error_in_file(error, writer->opts->detached);
	error = open_input(writer);
	if (!error && writer->base_path)
		error = open_base(writer);
	return error_in_file(error, writer->path);
}

unsigned btf_writer_parts(const struct btf_writer *writer)
{
	unsigned features = writer->opts->features;
	unsigned parts =
		DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES | DWARVES_LOAD_SYMBOLS;

	/* Declarations give assembly its prototypes. They add a sixth to the time for a kernel. */
	if (features & DWARVES_BTF_CONSISTENT_FUNC)
		parts |= DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_DECLARATIONS;
	if (features & (DWARVES_BTF_DECL_TAG | DWARVES_BTF_TYPE_TAG))
		parts |= LOAD_ANNOTATIONS;
	return parts;
}

/* Fill the empty @btf and, if it is to have one, @outline. */
static struct dwarves_error *condense(const struct btf_writer *writer, struct blob *encoded, struct blob *btf,
				      struct blob *outline)
{
	/* A module without types fits any base as it is. */
	bool wants_outline = is_distilled(writer) && encoded->starts.count;
	struct blob merged = { 0 };
	struct dwarves_error *error =
		merge(encoded, writer->base_path ? &writer->base.blob : NULL, wants_outline ? &merged : btf);

	if (!error && wants_outline && !distill(&merged, outline, btf))
		error = error_no_memory();
	blob_free(&merged);
	if (!error && writer->base_path)
		error = error_prefix(image_check_unchanged(&writer->base.object.image, writer->base_path),
				     "base %s", writer->base_path);
	return error ?: check_limits(btf);
}

static struct dwarves_error *store(const struct btf_writer *writer, const struct blob *btf,
				   const struct blob *outline)
{
	bool big_endian = writer->object.target.big_endian;
	byte_list btf_bytes = { 0 }, outline_bytes = { 0 };
	const char *detached = writer->opts->detached;
	struct dwarves_error *error;

	if (!blob_store(btf, big_endian, writer->opts->features & DWARVES_BTF_LAYOUT, &btf_bytes) ||
	    (outline->strings.count && !blob_store(outline, big_endian, false, &outline_bytes)))
		error = error_no_memory();
	else if (detached)
		error = replacement_save(detached, (struct span){ btf_bytes.items, btf_bytes.count });
	else
		error = store_sections(writer->path, &writer->as_read, &writer->object,
				       (struct span){ btf_bytes.items, btf_bytes.count },
				       (struct span){ outline_bytes.items, outline_bytes.count });
	vector_free(&btf_bytes);
	vector_free(&outline_bytes);
	return error_in_file(error_prefix(error, "cannot write the BTF"), detached ?: writer->path);
}

static void tell(const struct dwarves_btf_opts *opts, const struct dwarves_model *model,
		 const struct account *account)
{
	for (size_t i = 0; opts->remark && i < model->remarks.count; i++)
		opts->remark(opts->context, model->remarks.items[i]->message);
	for (size_t i = 0; i < account->items.count; i++) {
		const struct dwarves_btf_item *item = &account->items.items[i];

		if (opts->account)
			opts->account(opts->context, item);
		if (opts->left_out && item->subject != DWARVES_BTF_TYPE &&
		    item->outcome != DWARVES_BTF_DESCRIBED)
			opts->left_out(opts->context, item->name, item->reason);
	}
}

struct writing {
	const struct btf_writer *writer;
	struct dwarves_model *model;
	struct blob encoded, btf, outline;
	struct dwarves_error *error;

	/* The account of the symbols is made beside the BTF. */
	struct errand accounting;
	struct account account;
	bool is_accounted;
};

static void *account_for_symbols(void *context)
{
	struct writing *writing = context;

	writing->is_accounted = symbols_account(writing->model->program);
	return NULL;
}

static void *close_account(void *context)
{
	struct writing *writing = context;

	writing->is_accounted = account_close(&writing->account, writing->model);
	return NULL;
}

static void start_accounting(struct writing *writing, void *(*step)(void *))
{
	if (writing->model->program->symbols.count >= MANY_SYMBOLS && writing->writer->jobs != 1)
		errand_start(&writing->accounting, step, writing);
	else
		step(writing);
}

static void *make_btf(void *context)
{
	struct writing *writing = context;
	const struct btf_writer *writer = writing->writer;

	start_accounting(writing, account_for_symbols);
	writing->error = encoder_run(&(struct encoder){ .model = writing->model,
							.object = &writer->object,
							.base = writer->base_path ? &writer->base.blob : NULL,
							.opts = writer->opts,
							.blob = &writing->encoded,
							.account = &writing->account });
	errand_wait(&writing->accounting);
	if (!writing->error && writing->is_accounted) {
		start_accounting(writing, close_account);
		writing->error = condense(writer, &writing->encoded, &writing->btf, &writing->outline);
		errand_wait(&writing->accounting);
	}
	if (!writing->error && !writing->is_accounted)
		writing->error = error_no_memory();
	return NULL;
}

struct dwarves_error *btf_writer_write(struct btf_writer *writer, struct dwarves_model *model)
{
	struct writing writing = { .writer = writer, .model = model };
	/* The caller's stack may be too small for the deepest type. */
	struct dwarves_error *error = workers_run(1, make_btf, &writing) ?: writing.error;

	error = error_in_file(error, writer->path) ?: store(writer, &writing.btf, &writing.outline);
	if (!error)
		tell(writer->opts, model, &writing.account);
	account_free(&writing.account);
	blob_free(&writing.encoded);
	blob_free(&writing.btf);
	blob_free(&writing.outline);
	return error;
}

void btf_writer_close(struct btf_writer *writer)
{
	btf_file_close(&writer->base);
	object_close(&writer->object);
	arena_free(&writer->arena);
}
