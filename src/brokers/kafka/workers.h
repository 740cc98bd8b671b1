/* workers.h: the whole process's threads for what would hold up a loop. Any thread. */
#pragma once

#include "base/loop.h"

/* Each kind has threads of its own. Work may submit more, but only of a later kind. */
typedef enum { WORK_STRETCHING, WORK_OPENING, WORK_CLOSING, WORK_KINDS } KafkaWork;

/* Resumes the Op on one of them. The process does not exit before it has run. */
void kafka_work_submit(KafkaWork kind, Op *op);
