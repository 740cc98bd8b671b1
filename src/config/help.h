/* help.h: the settings in words, for --help, the manual page and the reference. */
#pragma once

#include "config/table.h"

#include <stdio.h>

#define SETTINGS_INTRODUCTION                                                                  \
    "Settings come from the environment, or from one .env or YAML file. A secret may also be " \
    "read from the file that NAME_FILE names. `postern config reference` has the rest."

Str setting_with_default(Arena *arena, const Setting *setting); /* Such as API_PORT=3333. */
/* The help, and what the row's other members add to it. */
Str setting_describe(Arena *arena, const Setting *setting);

/* Goes on from that column, with no word left of the indent, and ends the line. */
void print_wrapped(FILE *out, int column, int indent, Str text);

void settings_print_help(FILE *out); /* For --help: each setting that has an effect. */
