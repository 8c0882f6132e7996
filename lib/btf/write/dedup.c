#include "btf/write/dedup.h"

#include <errno.h>

#include "btf/write/excerpt.h"

/* NULL, with errno set, on failure. */
static struct btf *hand_over(const struct blob *blob)
{
	byte_list bytes = { 0 };
	struct btf *btf = blob_store(blob, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, false, &bytes)
				  ? btf__new(bytes.items, bytes.count)
				  : NULL;

	vector_free(&bytes);
	return btf;
}

static struct dwarves_error *libbpf_failure(void)
{
	return error_prefix(error_from_errno(errno), "libbpf cannot merge the types");
}

static struct dwarves_error *take_back(struct btf *btf, const struct blob *base, struct blob *out)
{
	uint32_t size;
	const uint8_t *bytes = btf__dedup(btf, NULL) == 0 ? btf__raw_data(btf, &size) : NULL;

	if (!bytes)
		return libbpf_failure();

	struct dwarves_error *error = blob_parse(out, (struct span){ bytes, size });

	out->base = base;
	return error;
}

static struct dwarves_error *dedup_split(const struct btf *module, const struct excerpt *excerpt,
					 struct blob *out)
{
	struct blob merged = { 0 };
	struct btf *base = hand_over(&excerpt->blob);
	struct btf *split = base ? btf__new_empty_split(base) : NULL;
	struct dwarves_error *error = split && btf__add_btf(split, module) >= 0
					      ? take_back(split, &excerpt->blob, &merged)
					      : libbpf_failure();

	if (!error && !excerpt_rebase(excerpt, &merged, out))
		error = error_no_memory();
	blob_free(&merged);
	btf__free(split);
	btf__free(base);
	return error;
}

struct dwarves_error *dedup(const struct blob *whole, const struct blob *base, struct blob *out)
{
	/* libbpf cannot add nothing. */
	if (!whole->starts.count) {
		out->base = base;
		return NULL;
	}

	struct btf *btf = hand_over(whole);
	struct excerpt excerpt = { 0 };
	struct dwarves_error *error;

	if (!btf)
		return libbpf_failure();
	if (!base)
		error = take_back(btf, NULL, out);
	else
		error = excerpt_make(&excerpt, base, whole) ? dedup_split(btf, &excerpt, out)
							    : error_no_memory();
	excerpt_free(&excerpt);
	btf__free(btf);
	return error;
}
