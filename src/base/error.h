// Every failure that the engine reports is one of these.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace lamella {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked for something invalid or unsupported. Nothing was changed.
class BadInput : public Error {
 public:
  using Error::Error;
};

/// Stored bytes are not what was written. Whoever knows the file adds its name.
class DamagedData : public Error {
 public:
  using Error::Error;

  /// Names the file, unless `reason` already does.
  static DamagedData In(const std::string& file, const std::string& reason) {
    const std::string blame = file + " is damaged: ";
    DamagedData error(reason.starts_with(blame) ? reason : blame + reason);
    return error;
  }
};

class IoError : public Error {
 public:
  using Error::Error;
};

class FileNotFound : public IoError {
 public:
  using IoError::IoError;
};

/// Another transaction got there first. Trying again may succeed.
class Conflict : public Error {
 public:
  using Error::Error;
};

/// Long work calls this now and then. It throws to stop the work, and its exception passes through unchanged.
using CancelCheck = std::function<void()>;

inline void NeverCancel() {}

}  // namespace lamella
