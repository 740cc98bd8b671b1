/* terminal.h: showing other people's text without letting it drive the operator's terminal. */
#pragma once

#include "base/str.h"

#include <stdio.h>

/* Of text that is not empty: how many leading bytes are a control character, or 0. */
size_t terminal_control_length(Str text);

/* Stays on one line. White space becomes a space; other controls, and what is not UTF-8, a "?". */
void terminal_print(FILE *out, Str text);
