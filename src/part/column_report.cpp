#include "part/column_report.h"

#include "part/held_part.h"
#include "part/stored_block.h"
#include "part/tree/opened_tree.h"

namespace lamella {
namespace {

constexpr size_t kSampledBlocks = 8;

void AddEncodings(const HeldPart& part, ColumnData& data, IoContext& io, ColumnReport& report) {
  std::vector<uint32_t> granules;
  for (uint32_t granule = 0; granule < part.part().info().granules; ++granule) {
    if (data.Mark(granule).size > 0) granules.push_back(granule);
  }
  const size_t count = std::min(granules.size(), kSampledBlocks);
  for (size_t i = 0; i < count; ++i) {
    io.check_cancel();
    const uint32_t granule = granules[i * granules.size() / count];
    report.encodings.emplace(ReadStoredBlock(part.opened(), data, granule, io, std::nullopt)->encoding());
  }
}

}  // namespace

std::vector<ColumnReport> ReportColumn(const Part& part, ColumnId column, IoContext& io) {
  const HeldPart held(part, io);
  const ColumnMeta* meta = held.meta().FindColumn(column);
  if (meta == nullptr) return {};
  if (part.info().origin)
    return {{.bytes = meta->stored_bytes, .present_rows = part.info().rows, .encodings = {"parquet"}}};
  const OpenedTree* tree = held.opened()->TreeOf(column, io);
  if (tree == nullptr) {
    const GranuleBounds* bounds = held.bounds(column, io);
    ColumnReport report{.bytes = meta->stored_bytes,
                        .present_rows = part.info().rows - (bounds != nullptr ? bounds->null_count() : 0)};
    AddEncodings(held, *held.opened()->Data(part.info(), column, io), io, report);
    return {report};
  }
  const TreeNodes& nodes = tree->nodes();
  std::vector<ColumnReport> reports = {{{}, false, meta->stored_bytes, nodes[kRootNode].present_rows, {"subcolumns"}}};
  for (NodeId id = kRootNode + 1; id < nodes.size(); ++id) {
    ColumnReport report{reports[nodes[id].parent].keys, false, nodes[id].stored_bytes, nodes[id].present_rows};
    report.keys.push_back(nodes[id].key);
    AddEncodings(held, tree->DataOf(part.info(), id, kContentStream, io), io, report);
    if (report.encodings.empty() && HasMembers(nodes[id].type)) report.encodings = {"subcolumns"};
    reports.push_back(std::move(report));
  }
  for (NodeId id = kRootNode; id < nodes.size(); ++id) {
    if (nodes[id].tail_bytes == 0) continue;
    ColumnReport tail{reports[id].keys, true, nodes[id].tail_bytes};
    for (uint32_t stream = kFirstBucketStream; stream < nodes[id].streams() && tail.encodings.empty(); ++stream) {
      AddEncodings(held, tree->DataOf(part.info(), id, stream, io), io, tail);
    }
    reports.push_back(std::move(tail));
  }
  return reports;
}

}  // namespace lamella
