// Rewrites any text, and reads it as a command. The dialect may refuse it, but only as bad input.
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "dialect/command.h"
#include "dialect/rewriter.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    lamella::dialect::Rewrite(text);
    lamella::dialect::ParseCommand(text);
  } catch (const lamella::BadInput&) {
    return 0;
  }
  return 0;
}
