// One record: the column's GranuleBounds. It serves parts that are older than the indexed expression, and so lack both
// its column and that column's own bounds.
#include "index/granule_bounds.h"
#include "index/index_types.h"

namespace lamella {
namespace {

class MinMaxBuilder final : public IndexBuilder {
 public:
  MinMaxBuilder(Kind kind, IndexFileWriter file) : file_(std::move(file)), bounds_(kind) {}

  void Add(const Column& granule) override {
    bounds_.Add(granule);
    ++granules_;
  }

  IndexDescriptor Finish() override {
    file_.AddRecord(bounds_.Finish());
    return file_.Finish(granules_, 0, {});
  }

 private:
  IndexFileWriter file_;
  GranuleBoundsBuilder bounds_;
  uint32_t granules_ = 0;
};

}  // namespace

std::unique_ptr<IndexBuilder> MakeMinMaxBuilder(const IndexSpec& spec, IndexFileWriter file) {
  return std::make_unique<MinMaxBuilder>(spec.kind, std::move(file));
}

GranuleRanges LookUpMinMax(RecordReader& file, const IndexProbe& probe) {
  const GranuleBounds bounds = GranuleBounds::Parse(Buffer::Copy(file.Record(0)));
  if (bounds.kind() != probe.test().kind() || bounds.granules() != file.descriptor().granules) {
    throw DamagedData("a min/max index does not fit its column");
  }
  return bounds.Passing(probe.test(), {{0, bounds.granules()}});
}

}  // namespace lamella
