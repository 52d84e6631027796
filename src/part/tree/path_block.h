#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "part/tree/path_plan.h"

namespace lamella {

/// One granule of one path. All but `opened` must outlive whatever is made from it.
struct PathGranule {
  const ColumnPath& path;
  const PathPlan& plan;
  const PartInfo& info;
  std::shared_ptr<const OpenedPart> opened;
  uint32_t granule;
  IoContext& io;
};

/// The stored columns and streams that `ReadPathBlock` may read a block of.
std::vector<ColumnData*> SourcesOfPath(const PathGranule& place);

/// The block is one thread's. `wanted` is as in `Part::ReadBlock`.
std::shared_ptr<const Block> ReadPathBlock(const PathGranule& place, std::optional<Rows> wanted);

/// The values that lie after the first `depth` keys of a path.
struct OuterValues {
  std::shared_ptr<const Block> block;
  size_t depth = 0;
};

/// `ReadPathBlock` for values that the part does not store.
std::shared_ptr<const Block> PathBlockFrom(const PathGranule& place, const std::function<OuterValues()>& read);

}  // namespace lamella
