#pragma once

#include <optional>

#include "scan/condition_filter.h"
#include "scan/granule_reader.h"
#include "scan/groups/key_coder.h"

namespace lamella {

/// The key of all rows of a granule, if its bounds show that they have one.
std::optional<NullableScalar> KeyInBounds(const GroupColumn& key, const GranuleBounds& bounds, uint32_t granule);

/// One key of a scan's groups, in one granule at a time. It reads nothing where the granule's bounds show the key.
class GroupKey {
 public:
  /// `settled` is the key of every row, if that is known already.
  GroupKey(const GroupColumn& output, NullableScalar settled);

  /// Finds the keys of the selected rows.
  void Read(GranuleReader& reader, const Selection& selection);
  /// Whether that took no block.
  bool is_constant() const { return values_ == &constant_; }

  /// Whether `Code` would change the meaning of earlier codes.
  bool NeedsNewCodes() const { return range_ && !coder_.Takes(*range_); }
  /// The rows' codes, or if they have one key, its code alone. Valid until the next `Read`.
  const uint32_t* Code();

  KeyCoder& coder() { return coder_; }
  /// The rows' own values.
  void AppendSingly(size_t rows, Column& out) const;

 private:
  void ReadColumn(GranuleReader& reader, const Selection& selection);
  void ReadTest(GranuleReader& reader, const Selection& selection);
  bool MayBeNull(GranuleReader& reader) const;
  void SetConstant(const NullableScalar& value);

  const GroupColumn& output_;
  NullableScalar settled_;
  KeyCoder coder_;
  const Column* values_ = nullptr;
  Column constant_;
  /// Of integers that are not NULL: the granule's, and those that may follow.
  std::optional<NumberRange> range_;
  NumberRange likely_;
  RawVector<uint32_t> codes_;

  // For a test.
  std::optional<ConditionFilter> when_true_;
  std::optional<ConditionFilter> when_false_;
  Selection passing_;
  Column truths_;
};

}  // namespace lamella
