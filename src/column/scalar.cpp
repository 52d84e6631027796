#include "column/scalar.h"

namespace lamella {
namespace {

enum class ScalarTag : uint8_t { kNull, kNumber, kBytes };

}  // namespace

void WriteScalar(ByteWriter& out, const NullableScalar& value) {
  if (!value) {
    out.Fixed(ScalarTag::kNull);
  } else if (const auto* number = std::get_if<int64_t>(&*value)) {
    out.Fixed(ScalarTag::kNumber);
    out.SignedVarint(*number);
  } else {
    out.Fixed(ScalarTag::kBytes);
    out.String(std::get<std::string>(*value));
  }
}

NullableScalar ReadScalar(ByteReader& in) {
  switch (in.Fixed<ScalarTag>()) {
    case ScalarTag::kNull:
      return std::nullopt;
    case ScalarTag::kNumber:
      return in.SignedVarint();
    case ScalarTag::kBytes:
      return std::string(in.String());
  }
  throw DamagedData("a value has an unknown tag");
}

}  // namespace lamella
