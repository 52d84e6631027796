#pragma once

#include <cstdlib>
#include <string>

namespace lamella {

/// Empty if unset.
inline std::string EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace lamella
