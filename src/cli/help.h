/* help.h: what --help prints, on standard output. */
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const Command *command);

Str help_describe(Arena *arena, const Command *command); /* Its description, or its summary. */
Str help_spell_flag(Arena *arena, const Flag *flag);     /* Such as "-c, --config FILE". */
