/*
 * An input that has types is printed as records of each of them. Any other is options and then data, for the
 * types of this file.
 */
#include <string.h>

#include "dwarves_value.h"
#include "fuzz.h"

enum kind {
	K_OPEN = 1,
	K_NAME,
	K_LIST,
	K_NO_STRUCT,
	K_NEGATIVE = -1
};

struct hdr {
	uint8_t type;
	int8_t misc : 5;
	uint16_t size;
};

struct section {
	uint8_t offset, size;
};

struct k_open {
	struct hdr header;
	enum kind kind : 3;
	union {
		float f;
		double d;
		long double l;
		_Complex double c;
		__int128 wide;
		void *pointer;
	};
	short grid[2][2];
	char path[300];
};

struct k_name {
	struct hdr header;
	char name[];
};

struct k_list {
	struct hdr header;
	struct section items[];
};

struct file {
	struct section data;
	struct {
		int64_t offset;
		uint64_t size;
	} far;
};

__attribute__((used)) static union {
	struct k_open *open;
	struct k_name *name;
	struct k_list *list;
	struct file *file;
} described;

/* A byte below the number of these stands for one of them. */
static const char *const words[] = {
	"hdr(sizeof,type,type_enum=kind)",
	"hdr(type_enum=kind+kind,filter=type!=K_NAME,range=data)",
	"k_open(type=kind,sizeof=header.size)",
	"$header.data.offset",
	"$header.far.size",
	"hdr(",
	"k_open",
	"k_list",
	"file",
	"kind",
	"data",
	"far",
	"header.",
	"misc",
	"size",
	"sizeof",
	"type",
	"type_enum=",
	"filter=",
	"range=",
	"==",
	"K_NEGATIVE",
	"18446744073709551615",
	"7",
};

enum {
	OPTION_COUNT = 6,
	OPTION_SIZE = 256
};

static void prettify(const struct dwarves_model *model, const struct dwarves_prettify_opts *opts,
		     const uint8_t *data, size_t size)
{
	FILE *stream = size ? fmemopen((void *)data, size, "r") : NULL;

	if (stream) {
		dwarves_error_free(dwarves_prettify(model, opts, stream, fuzz_sink()));
		fclose(stream);
	}
}

/* The data is also its own mask of missing bytes. */
static void print_value(const struct dwarves_type *type, const uint8_t *data, size_t size)
{
	const struct dwarves_value_opts opts = { .size = sizeof(opts),
						 .style = size % 3,
						 .flags = size / 3 % 16,
						 .missing = size % 5 ? NULL : data };

	dwarves_error_free(dwarves_value_print(type, data, size, &opts, fuzz_sink()));
}

/* An option ends at a byte of 0x80 or more. Returns NULL for an empty one. */
static const char *take_option(const uint8_t **at, const uint8_t *end, char text[OPTION_SIZE])
{
	size_t length = 0;

	for (uint8_t byte; *at < end && (byte = *(*at)++) < 0x80 && length < OPTION_SIZE;) {
		if (byte < sizeof(words) / sizeof(*words))
			length += snprintf(text + length, OPTION_SIZE - length, "%s", words[byte]);
		else
			length += snprintf(text + length, OPTION_SIZE - length, "%c", byte);
	}
	return length ? text : NULL;
}

static void use_own_types(struct dwarves_prettify_opts opts, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	char texts[OPTION_COUNT][OPTION_SIZE];
	const char *options[OPTION_COUNT];

	for (size_t i = 0; i < OPTION_COUNT; i++)
		options[i] = take_option(&data, end, texts[i]);
	opts.types = options;
	opts.type_count = !options[0] ? 0 : !options[1] ? 1 : 2;
	opts.header_type = options[2];
	opts.range = options[3];
	opts.seek_bytes = options[4];
	opts.size_bytes = options[5];
	prettify(fuzz_own_types("fuzz_prettify.c"), &opts, data, end - data);
	print_value(dwarves_model_find(fuzz_own_types("fuzz_prettify.c"), "k_open", NULL), data, end - data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct dwarves_load_opts load = { .size = sizeof(load), .jobs = 1 };
	struct dwarves_model *model = size > 256 ? fuzz_load(data, size, &load) : NULL;
	const struct dwarves_type *type;
	const char *name;
	struct dwarves_prettify_opts opts = {
		.size = sizeof(opts),
		.print_flags = size % 2 ? DWARVES_PRINT_HEX | DWARVES_PRINT_POSITION : 0,
		.types = &name,
		.type_count = 1,
		.skip = size % 3,
		.count = 8,
	};

	if (!model || !dwarves_model_type(model, 0))
		use_own_types(opts, data, size);
	opts.count = 1;
	for (size_t i = 0; model && i < 100 && (type = dwarves_model_type(model, i)); i++) {
		if ((name = dwarves_type_name(type)))
			prettify(model, &opts, data, size);
		print_value(type, data, size);
	}
	dwarves_model_free(model);
	return 0;
}
