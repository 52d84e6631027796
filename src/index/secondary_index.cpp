#include "index/secondary_index.h"

#include "index/index_types.h"

namespace lamella {
namespace {

GranuleRanges SearchIndex(RecordReader reader, const IndexProbe& probe) {
  switch (reader.descriptor().type) {
    case IndexType::kMinMax:
      return LookUpMinMax(reader, probe);
    case IndexType::kSet:
      return LookUpSet(reader, probe);
    case IndexType::kBloom:
    case IndexType::kNgram:
    case IndexType::kToken:
      return LookUpBloom(reader, probe);
    case IndexType::kGlobalPoint:
      return LookUpPoint(reader, probe);
  }
  throw DamagedData("an index has an unknown type");
}

}  // namespace

std::optional<GranuleRanges> SecondaryIndex::Lookup(const IndexProbe& probe, IoContext& io) const {
  if (descriptor().format_version != kIndexFormatVersion) return std::nullopt;
  for (bool may_retry = true;; may_retry = false) {
    try {
      return SearchIndex(RecordReader(file_, io), probe);
    } catch (const DamagedData&) {
      // The damage may be in a cache's copy only.
      if (!may_retry || !file_.Forget()) return std::nullopt;
    } catch (const IoError&) {
      return std::nullopt;
    }
  }
}

std::unique_ptr<IndexBuilder> MakeIndexBuilder(const IndexSpec& spec, double tablet_fpp, Store& store,
                                               std::string path) {
  ValidateIndex(spec);
  IndexFileWriter file(spec, store, std::move(path));
  if (spec.type == IndexType::kMinMax) return MakeMinMaxBuilder(spec, std::move(file));
  if (spec.type == IndexType::kSet) return MakeSetBuilder(spec, std::move(file));
  if (spec.type == IndexType::kGlobalPoint) return MakePointBuilder(spec, tablet_fpp, std::move(file));
  return MakeBloomBuilder(spec, std::move(file));
}

std::unique_ptr<const SecondaryIndex> OpenIndex(const IndexDescriptor& descriptor, std::shared_ptr<Store> store,
                                                std::string path) {
  return std::make_unique<const SecondaryIndex>(descriptor, std::move(store), std::move(path));
}

}  // namespace lamella
