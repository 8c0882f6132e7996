/* Violations of a budget in SARIF 2.1.0, which code-review tools show beside the source. */
#include <ctype.h>

#include "base/json_out.h"
#include "command.h"
#include "pahole/check.h"

static void out_message(struct out *out, const char *key, const char *text)
{
	json_key(out, key);
	out_text(out, "{\"text\":");
	out_json_string(out, text);
	out_char(out, '}');
}

static void out_rule(struct out *out, const char *word, const char *meaning)
{
	out_format(out, "\n{\"id\":\"%s\"", word);
	out_message(out, "shortDescription", meaning);
	out_char(out, '}');
}

void sarif_start(struct out *out)
{
	out_text(out, "{\"version\":\"2.1.0\",\"runs\":[{\"tool\":{\"driver\":");
	json_open_named(out, "pahole");
	json_string(out, "version", dwarves_release());
	out_text(out, ",\"rules\":[");
	for (size_t i = 0; i < LIMIT_KINDS; i++) {
		out_rule(out, limit_syntax[i].word, limit_syntax[i].meaning);
		out_char(out, ',');
	}
	out_rule(out, UNMATCHED, "Every name in a budget matches a type");
	out_text(out, "\n]}},\"results\":[");
}

/* An array of one location, left open for more members of that. */
static void open_location(struct out *out, const char *key, const char *path, uint64_t line)
{
	json_key(out, key);
	out_text(out, "[{\"physicalLocation\":{\"artifactLocation\":{\"uri\":\"");
	out_text(out, *path == '/' ? "file://" : "");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		out_format(out, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
	out_text(out, "\"},\"region\":{\"startLine\":");
	out_decimal(out, line, 0);
	out_text(out, "}}");
}

void sarif_result(struct out *out, const struct violation *violation, bool is_first)
{
	out_format(out, "%s\n{\"ruleId\":\"%s\"", is_first ? "" : ",", violation->kind);
	json_string(out, "level", violation->is_warning ? "warning" : "error");
	out_message(out, "message", violation->message);
	if (violation->file) {
		open_location(out, "locations", violation->file, violation->line);
		out_text(out, "}]");
	}
	open_location(out, violation->file ? "relatedLocations" : "locations", violation->budget,
		      violation->budget_line);
	out_message(out, "message", "the budget");
	out_text(out, "}]}");
}

void sarif_end(struct out *out)
{
	out_text(out, "\n],\"invocations\":[{\"toolExecutionNotifications\":[");
	for (size_t i = 0; complaint(i); i++) {
		out_text(out, i ? ",{\"level\":\"error\"" : "{\"level\":\"error\"");
		out_message(out, "message", complaint(i));
		out_char(out, '}');
	}
	out_char(out, ']');
	json_boolean(out, "executionSuccessful", !complaint(0));
	out_text(out, "}]}]}\n");
}
