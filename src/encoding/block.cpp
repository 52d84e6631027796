#include "encoding/block.h"

#include "encoding/encoder.h"

namespace lamella {

struct BlockFilter::State {
  ValueTest test;
};

struct ColumnEncoder::State {};

namespace {

class PlainBlock final : public Block {
 public:
  PlainBlock(Kind kind, const Buffer& bytes, uint32_t rows) : values_(kind), bytes_(bytes.size()) {
    ByteReader in(bytes.view());
    for (uint32_t row = 0; row < rows; ++row) values_.Append(ReadScalar(kind, in));
  }

  void Decode(Rows rows, Column& out) const override { out.AppendRows(values_, rows); }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    selection.KeepIf([&](uint32_t, uint32_t row) { return filter.state().test.PassesRow(values_, row); });
    return 0;
  }

  std::string_view encoding() const override { return "plain"; }
  size_t memory_bytes() const override { return bytes_ + 16 * values_.size(); }

 private:
  static NullableScalar ReadScalar(Kind kind, ByteReader& in) {
    if (in.Fixed<uint8_t>() == 0) return std::nullopt;
    return kind == Kind::kBytes ? Scalar(std::string(in.String())) : Scalar(in.SignedVarint());
  }

  Column values_;
  size_t bytes_;
};

class OneValueBlock final : public Block {
 public:
  explicit OneValueBlock(NullableScalar value) : value_(std::move(value)) {}

  void Decode(Rows rows, Column& out) const override { out.AppendRepeated(value_, rows.count); }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    if (!filter.state().test.PassesScalar(value_)) selection.Narrow(0);
    return 0;
  }

  std::string_view encoding() const override { return "constant"; }
  size_t memory_bytes() const override { return sizeof *this; }

 private:
  NullableScalar value_;
};

}  // namespace

BlockFilter::BlockFilter(ValueTest test) : state_(std::make_unique<State>(std::move(test))) {}
BlockFilter::BlockFilter(BlockFilter&&) noexcept = default;
BlockFilter& BlockFilter::operator=(BlockFilter&&) noexcept = default;
BlockFilter::~BlockFilter() = default;

std::shared_ptr<const Codebook> LoadCodebook(Kind, const Buffer&) { return nullptr; }

std::shared_ptr<const Block> OpenBlock(Kind kind, const Buffer& bytes, uint32_t rows,
                                       const std::shared_ptr<const Codebook>&) {
  return std::make_shared<PlainBlock>(kind, bytes, rows);
}

std::shared_ptr<const Block> ConstantBlock(Kind, const NullableScalar& value) {
  return std::make_shared<OneValueBlock>(value);
}

ColumnEncoder::ColumnEncoder(Kind, Codec) {}
ColumnEncoder::ColumnEncoder(ColumnEncoder&&) noexcept = default;
ColumnEncoder& ColumnEncoder::operator=(ColumnEncoder&&) noexcept = default;
ColumnEncoder::~ColumnEncoder() = default;

void ColumnEncoder::Preview(std::span<const Column* const>, uint64_t) {}

std::string ColumnEncoder::Encode(const Column& granule) {
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t row = 0; row < granule.size(); ++row) {
    out.Fixed<uint8_t>(granule.IsNull(row) ? 0 : 1);
    if (granule.IsNull(row)) continue;
    if (granule.kind() == Kind::kBytes) {
      out.String(granule.String(row));
    } else {
      out.SignedVarint(granule.Number(row));
    }
  }
  return bytes;
}

std::string ColumnEncoder::Finish() { return {}; }

}  // namespace lamella
