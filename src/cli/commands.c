#include "cli/commands.h"

// clang-format off
const Command *const all_commands[] = {
    &serve_command,
    &listen_command,
    &config_command,
    &doctor_command,
    &backup_command,
    &import_command,
    &rekey_command,
    &replay_command,
    &dead_letters_command,
    &amqp_command,
    &completion_command,
    &manual_command,
    NULL,
};
// clang-format on
