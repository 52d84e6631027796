#include "index/index_descriptor.h"

namespace lamella {

void IndexDescriptor::Write(ByteWriter& out) const {
  out.Varint(index);
  out.Fixed(type);
  out.Varint(format_version);
  out.Varint(bytes);
  out.Fixed(identity);
  out.Varint(records);
  out.Varint(granules);
  out.Varint(granularity);
  out.Fixed(false_positive_rate);
  out.String(shape);
}

IndexDescriptor IndexDescriptor::Read(ByteReader& in) {
  const auto number = [&] { return static_cast<uint32_t>(in.Varint()); };
  return {.index = number(),
          .type = in.Fixed<IndexType>(),
          .format_version = number(),
          .bytes = in.Varint(),
          .identity = in.Fixed<uint64_t>(),
          .records = number(),
          .granules = number(),
          .granularity = number(),
          .false_positive_rate = in.Fixed<double>(),
          .shape = std::string(in.String())};
}

}  // namespace lamella
