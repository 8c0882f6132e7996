#include "pahole/sarif.h"

#include <ctype.h>

#include "base/json_out.h"
#include "command.h"

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"

static void out_message(struct out *out, const char *key, const char *text)
{
	json_open_object(out, key);
	json_string(out, "text", text);
	json_close_object(out);
}

/* Most of SARIF's arrays hold one object here. */
static void open_only_item(struct out *out, const char *key)
{
	json_open_array(out, key);
	json_open_object(out, NULL);
}

static void close_only_item(struct out *out)
{
	json_close_object(out);
	json_close_array(out);
}

/* GitHub's code scanning requires all three texts. */
static void out_rule(struct out *out, const struct dwarves_limit_kind *kind)
{
	json_new_line(out);
	json_open_object(out, NULL);
	json_string(out, "id", kind->word);
	out_message(out, "shortDescription", kind->title);
	out_message(out, "fullDescription", kind->description);
	out_message(out, "help", kind->cure);
	json_close_object(out);
}

void sarif_start(struct out *out)
{
	json_open_object(out, NULL);
	json_string(out, "$schema", SCHEMA);
	json_string(out, "version", "2.1.0");
	open_only_item(out, "runs");
	json_open_object(out, "tool");
	json_open_object(out, "driver");
	json_string(out, "name", "pahole");
	json_string(out, "version", dwarves_release());
	json_open_array(out, "rules");
	for (size_t i = 0; i < dwarves_limit_kind_count(); i++)
		out_rule(out, dwarves_limit_kind(i));
	json_close_array(out);
	json_close_object(out);
	json_close_object(out);
	json_open_array(out, "results");
}

static void out_uri(struct out *out, const char *path)
{
	json_key(out, "uri");
	out_text(out, *path == '/' ? "\"file://" : "\"");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		out_format(out, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
	out_char(out, '"');
}

/* @message may be NULL. */
static void out_location(struct out *out, const char *key, const char *path, uint64_t line,
			 const char *message)
{
	open_only_item(out, key);
	json_open_object(out, "physicalLocation");
	json_open_object(out, "artifactLocation");
	out_uri(out, path);
	json_close_object(out);
	json_open_object(out, "region");
	json_number(out, "startLine", line);
	json_close_object(out);
	json_close_object(out);
	if (message)
		out_message(out, "message", message);
	close_only_item(out);
}

void sarif_result(struct out *out, const struct finding *finding)
{
	const struct dwarves_violation *violation = finding->violation;

	json_new_line(out);
	json_open_object(out, NULL);
	json_string(out, "ruleId", violation->kind->word);
	json_string(out, "level", finding->level);
	out_message(out, "message", violation->message);
	if (finding->file)
		out_location(out, "locations", finding->file, violation->line, NULL);
	out_location(out, finding->file ? "relatedLocations" : "locations", finding->budget,
		     violation->budget_line, "the budget");
	json_close_object(out);
}

void sarif_end(struct out *out)
{
	json_close_array(out);
	open_only_item(out, "invocations");
	json_open_array(out, "toolExecutionNotifications");
	for (size_t i = 0; complaint(i); i++) {
		json_open_object(out, NULL);
		json_string(out, "level", "error");
		out_message(out, "message", complaint(i));
		json_close_object(out);
	}
	json_close_array(out);
	json_boolean(out, "executionSuccessful", !complaint(0));
	close_only_item(out);
	close_only_item(out);
	json_close_object(out);
	out_char(out, '\n');
}
