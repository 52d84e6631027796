// The loader's one rule: a value becomes exactly the same value of its column's type, or it is a misfit.
#pragma once

#include <deque>

#include "adapter/host.h"
#include "adapter/loading/number_spelling.h"
#include "adapter/loading/time_spelling.h"

namespace lamella::adapter {

/// Where a text comes from.
enum class Syntax : uint8_t {
  kCell,     ///< People may have typed it. `N/A` and its like mean NULL in a column that cannot hold them.
  kString,   ///< A string of a typed format.
  kLiteral,  ///< A JSON value, or a member of a nested value.
};

struct Spelling {
  DecimalMark decimal = DecimalMark::kPoint;
  DayOrder order = DayOrder::kDayFirst;
};

using Texts = std::vector<std::optional<std::string_view>>;
/// 1 for each row whose value does not fit. The result is undefined there.
using Misfits = std::vector<uint8_t>;

Texts TextsOf(const Vector& strings, idx_t count);
bool IsNullWord(std::string_view text);
/// Whether a VARIANT would keep every number of this JSON text.
bool KeepsNumbersAsVariant(std::string_view json, size_t depth = 0);

/// One thread's. `out` is a flat vector with room for all the values.
class ValueReader {
 public:
  /// A time without a zone is in that of `session`, which must outlive this.
  ValueReader(ClientContext& session, Spelling spelling);

  /// `texts` lie in `source`, whose memory `out` may share.
  Misfits Read(const Vector& source, Texts texts, Syntax syntax, Vector& out);
  /// For values of any type but text.
  Misfits Convert(Vector& values, idx_t count, Vector& out);

 private:
  Misfits Read(Texts texts, Syntax syntax, Vector& out);
  /// A text that lives as long as the reader.
  std::string_view Keep(std::string text) { return kept_.emplace_back(std::move(text)); }
  void Unquote(Texts& literals, Misfits& misfits);
  void Cast(const Texts& texts, const LogicalType& from, Vector& out, Misfits& misfits);
  void ReadNumbers(Texts& texts, DecimalMark mark, Vector& out, Misfits& misfits);
  void ReadTimes(Texts& texts, Vector& out, Misfits& misfits);
  void ReadMoments(const Texts& texts, Vector& out, Misfits& misfits);
  void ReadDocuments(Texts& texts, Syntax syntax, Vector& out, Misfits& misfits);
  void ReadLists(const Texts& texts, Vector& out, Misfits& misfits);
  void ReadStructs(const Texts& texts, Vector& out, Misfits& misfits);

  ClientContext& session_;
  const Spelling spelling_;
  const bool is_utc_;
  const Vector* source_ = nullptr;
  std::deque<std::string> kept_;
};

}  // namespace lamella::adapter
