/* stop_signals.h: SIGINT and SIGTERM, for a command that runs until one comes. Main thread only. */
#pragma once

void stop_signals_hold(void); /* From now on one is kept for stop_signals_await(). */
void stop_signals_await(void);
void stop_signals_release(void); /* From now on one ends the process at once. */
