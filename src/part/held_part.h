#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "part/part.h"

namespace lamella {

class OpenedPart;
struct ColumnData;
struct OuterValues;
struct PathGranule;

/// Keeps a part's metadata in memory while a thread reads granule after granule of it. It gives what `Part` gives, but
/// without a look in the cache for each call, for which the threads of a scan would contend. The part must outlive it.
class HeldPart {
 public:
  HeldPart(const Part& part, IoContext& io);

  const Part& part() const { return *part_; }
  const std::shared_ptr<const OpenedPart>& opened() const { return opened_; }
  const PartMeta& meta() const { return *meta_; }
  /// Valid while this is.
  const GranuleBounds* bounds(ColumnRef column, IoContext& io) const;
  /// A path has a block in every part, which is one thread's.
  std::shared_ptr<const Block> ReadBlock(ColumnRef column, uint32_t granule, IoContext& io,
                                         std::optional<Rows> wanted = std::nullopt) const;
  /// For a part that stores no blocks.
  std::shared_ptr<const Block> ReadPathFrom(const ColumnPath& path, uint32_t granule, IoContext& io,
                                            const std::function<OuterValues()>& read) const;

 private:
  friend class Part;

  const PathPlan* PlanIfReadable(const ColumnPath& path, IoContext& io) const;
  PathGranule GranuleOf(const ColumnPath& path, uint32_t granule, IoContext& io) const;
  /// What the column's values in this granule are read from.
  std::vector<ColumnData*> SourcesOf(ColumnRef column, uint32_t granule, IoContext& io) const;

  const Part* part_;
  std::shared_ptr<const OpenedPart> opened_;
  const PartMeta* meta_;
};

}  // namespace lamella
