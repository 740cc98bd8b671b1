/* commands.h: every subcommand. To add one: a Command in a file of its own, and a line in each of
 * this file and commands.c. */
#pragma once

#include "cli/command.h"

#define PRODUCT_SUMMARY \
    "delivers a platform's events to its customers' webhooks, queues and streams"

extern const Command serve_command;
extern const Command listen_command;
extern const Command config_command;
extern const Command doctor_command;
extern const Command backup_command;
extern const Command import_command;
extern const Command rekey_command;
extern const Command replay_command;
extern const Command dead_letters_command;
extern const Command amqp_command;
extern const Command completion_command;
extern const Command manual_command;

extern const Command *const all_commands[]; /* In the order of help. It ends at NULL. */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define COMMANDS_EACH(command) \
    for (const Command *const *next = all_commands, *command; (command = *next); next++)
/* NOLINTEND(bugprone-macro-parentheses) */
