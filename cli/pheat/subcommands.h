/*
 * The subcommands of pheat. Each is a main(): argv[0] is its name, and it calls subcommand_start() with its
 * own argp and returns command_status().
 */
#pragma once

#include "command.h"

/* command_start(), with "pheat NAME" in the usage. */
void subcommand_start(const struct argp *argp, int argc, char **argv, void *input);

int pheat_record(int argc, char **argv);
int pheat_report(int argc, char **argv);
int pheat_info(int argc, char **argv);
int pheat_archive(int argc, char **argv);

/* In advice/. */
int pheat_layout(int argc, char **argv);
int pheat_sharing(int argc, char **argv);
int pheat_repack(int argc, char **argv);
