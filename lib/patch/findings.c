#include "patch/findings.h"

#define HEAD_SIZE offsetof(struct finding, file)

void finding_write(struct out *out, const struct finding *finding)
{
	out_bytes(out, (const char *)finding, HEAD_SIZE);
	if (finding->number_count)
		out_bytes(out, (const char *)finding->numbers, finding->number_count * sizeof(uint32_t));
	out_text(out, finding->file ?: "");
	out_char(out, '\0');
	out_text(out, finding->text ?: "");
	do
		out_char(out, '\0');
	while (out->length % sizeof(uint32_t) && !out->failure);
}

bool finding_read(const char **bytes, const char *end, struct finding *finding)
{
	const char *at = *bytes;

	if (at >= end || (size_t)(end - at) <= HEAD_SIZE)
		return false;
	memcpy(finding, at, HEAD_SIZE);
	finding->numbers = (const uint32_t *)(at + HEAD_SIZE);
	finding->file = (const char *)(finding->numbers + finding->number_count);
	finding->text = strchr(finding->file, '\0') + 1;
	*bytes = at + round_up(strchr(finding->text, '\0') + 1 - at, sizeof(uint32_t));
	return true;
}

struct finding *finding_keep(struct pool *pool, const struct finding *finding)
{
	struct finding *kept = pool_alloc(pool, sizeof(*kept));
	uint32_t *numbers = pool_array(pool, uint32_t, finding->number_count);

	if (!kept || !numbers)
		return NULL;
	*kept = *finding;
	kept->numbers = memcpy(numbers, finding->numbers, finding->number_count * sizeof(*numbers));
	kept->file = pool_format(pool, "%s", finding->file);
	kept->text = pool_format(pool, "%s", finding->text);
	return kept;
}
