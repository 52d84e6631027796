#pragma once

#include <string>
#include <string_view>

#include "dialect/rewriter.h"

namespace lamella::dialect {

/// The native SQL with single spaces and "; " between statements, "untouched", or "error: " and the message.
inline std::string Rewritten(std::string_view sql) {
  try {
    const auto script = Rewrite(sql);
    if (!script) return "untouched";
    std::vector<std::string> statements;
    for (const NativeStatements& natives : *script) {
      for (const std::string& native : natives) statements.push_back(Spell(Tokenize(native)));
    }
    return Join(statements, "; ");
  } catch (const SyntaxError& error) {
    return std::string("error: ") + error.what();
  }
}

struct RewriteCase {
  std::string_view sql;
  std::string_view expected;
};

}  // namespace lamella::dialect
