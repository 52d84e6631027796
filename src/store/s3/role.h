// Credentials that expire: those of a role, of single sign-on, or of a `credential_process`. AWS's own libraries know
// how to get them, so a program that uses one is asked.
#pragma once

#include <string>

#include "store/open_store.h"

namespace lamella {

/// The shell command to use unless LAMELLA_CREDENTIAL_COMMAND names another. It must print what
/// `aws configure export-credentials --format env-no-export` prints.
void SetDefaultCredentialCommand(std::string command);

/// Runs the command, and puts the keys and their expiry in `access`. `reason` says why keys are wanted from it. The
/// command may ask an instance's metadata address only if `may_ask_instance`. Throws IoError, which quotes no key.
void TakeRoleCredentials(const std::string& reason, bool may_ask_instance, S3Access& access);

}  // namespace lamella
