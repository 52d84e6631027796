// Strings that each spell an integer exactly, as a block of those integers.
#include <algorithm>

#include "column/spelling.h"
#include "encoding/encodings.h"
#include "encoding/filter_state.h"

namespace lamella {
namespace {

/// Numbers from 0 to below this, such as status codes, decode as codes into one dictionary, which DuckDB groups faster.
constexpr uint32_t kSmallNumbers = 1024;

const std::shared_ptr<const Column>& SmallNumbers() {
  static const auto dictionary = [] {
    auto texts = std::make_shared<Column>(Kind::kBytes);
    for (uint32_t number = 0; number < kSmallNumbers; ++number) texts->AppendString(std::to_string(number));
    return std::shared_ptr<const Column>(std::move(texts));
  }();
  return dictionary;
}

/// The test in terms of numbers, if it lists its strings.
std::optional<ValueTest> TestOfNumbers(const ValueTest& test) {
  const auto* set = test.As<StringSet>();
  if (set == nullptr || !(set->is_list() || set->ranges().empty())) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const StringRange& value : set->ranges()) {
    if (const auto number = SpelledInteger(value.low)) numbers.push_back(*number);
  }
  const ValueTest listed(Kind::kInteger, NumberSet::OfValues(Kind::kInteger, numbers),
                         test.negated() ? !test.on_null() : test.on_null());
  return test.negated() ? listed.Negate() : listed;
}

class SpelledNumbersBlock final : public Block {
 public:
  explicit SpelledNumbersBlock(BlockSource& source) {
    source.kind = Kind::kInteger;
    numbers_ = OpenInnerBlock(source, source.rows);
  }

  void Decode(Rows rows, Column& out) const override {
    Column decoded(Kind::kInteger);
    numbers_->Decode(rows, decoded);
    const size_t first = out.size();
    const Numbers numbers = decoded.numbers();
    uint64_t all_bits = 0;
    for (const int64_t number : numbers) all_bits |= static_cast<uint64_t>(number);
    if (uint32_t* codes = all_bits < kSmallNumbers ? out.ExtendCodes(SmallNumbers(), rows.count) : nullptr) {
      for (const int64_t number : numbers) *codes++ = static_cast<uint32_t>(number);
    } else {
      char* text = out.Allocate(rows.count * kLongestInteger);
      const char* end = text + rows.count * kLongestInteger;
      std::string_view* views = out.ExtendStrings(rows.count);
      for (const int64_t number : numbers) text += (*views++ = SpellInteger(number, text)).size();
      out.Unallocate(end - text);
    }
    for (size_t i = decoded.may_have_nulls() ? rows.count : 0; i-- > 0;) {
      if (decoded.IsNull(i)) out.SetNull(first + i);
    }
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    BlockFilter::State& state = filter.state();
    if (!state.spelled) {
      const auto test = TestOfNumbers(state.test);
      state.spelled = test ? std::make_unique<BlockFilter>(*test) : nullptr;
    }
    return *state.spelled ? numbers_->Filter(**state.spelled, selection) : FilterByDecoding(*this, filter, selection);
  }

  void LoadRows(uint32_t begin, uint32_t end, const LoadBytes& load) const override {
    numbers_->LoadRows(begin, end, load);
  }

  const Block* spelled_numbers() const override { return numbers_.get(); }
  std::string_view encoding() const override { return "spelled_numbers"; }
  size_t memory_bytes() const override { return sizeof *this + numbers_->memory_bytes(); }

 private:
  BlockPointer numbers_;
};

}  // namespace

BlockPointer OpenSpelledNumbers(BlockSource& source) { return std::make_shared<SpelledNumbersBlock>(source); }

}  // namespace lamella
