/* reference.h: the table of settings as a page of the docs. */
#pragma once

#include <stdio.h>

void settings_print_reference(FILE *out); /* The whole of docs/configuration.md. */
