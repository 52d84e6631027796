#include "table/paths.h"

#include <array>
#include <charconv>

namespace lamella {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr size_t kTableDigits = 16;
constexpr size_t kWriteDigits = 24;

std::string Padded(uint64_t number, int base, size_t digits) {
  std::array<char, kVersionDigits> text{};
  const std::string written(text.data(), std::to_chars(text.begin(), text.end(), number, base).ptr);
  return std::string(digits - written.size(), '0') + written;
}

bool StartsWithHex(std::string_view text, size_t digits, char then) {
  return text.find_first_not_of("0123456789abcdef") == digits && text[digits] == then;
}

}  // namespace

std::string EntryPath(Version version) { return std::string(kLogFolder) + "/" + Padded(version, 10, kVersionDigits); }

std::string CheckpointPath(Version version) {
  return std::string(kCheckpointFolder) + "/" + Padded(version, 10, kVersionDigits);
}

std::optional<Version> VersionOfPath(std::string_view path) {
  const std::string_view name = path.substr(path.find('/') + 1);
  Version version = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), version);
  if (name.size() != kVersionDigits || error != std::errc() || end != name.end()) return std::nullopt;
  return version;
}

std::string FolderOfTable(TableId table) { return std::string(kDataFolder) + "/" + Padded(table, 16, kTableDigits); }

std::string_view WriteOfPath(std::string_view path) {
  const std::string_view in_data = path.substr(path.find('/') + 1);
  if (!StartsWithHex(in_data, kTableDigits, '/')) return {};
  const std::string_view name = in_data.substr(kTableDigits + 1);
  return StartsWithHex(name, kWriteDigits, '-') ? name.substr(0, kWriteDigits) : std::string_view();
}

}  // namespace lamella
