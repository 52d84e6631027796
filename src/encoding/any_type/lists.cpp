// Lists as a block of their lengths, and one block of all their items.
#include <algorithm>

#include "column/nested.h"
#include "encoding/encodings.h"
#include "encoding/filter_state.h"

namespace lamella {
namespace {

/// A granule with more is stored as whole lists. The limit bounds what a damaged block can make a reader allocate.
constexpr size_t kMostListItems = size_t{1} << 22;

/// What an item must pass for its list to have one of the wanted ones.
ValueTest TestOfItems(const HasElement& wanted, Kind kind) {
  if (kind == Kind::kBytes) return {kind, wanted.any_of};
  std::vector<int64_t> numbers;
  for (const StringRange& item : wanted.any_of.ranges()) numbers.push_back(NumberOfElement(item.low));
  return {kind, NumberSet::OfValues(kind, numbers)};
}

class ListBlock final : public Block {
 public:
  explicit ListBlock(BlockSource& source) : item_kind_(source.in.Fixed<Kind>()) {
    if (item_kind_ > Kind::kBytes) throw DamagedData("a list's items are of an unknown kind");
    const std::string_view stored = source.in.String();
    if (source.load) source.load(stored);
    source.kind = Kind::kInteger;
    Column lengths(Kind::kInteger);
    const auto block =
        OpenInnerBlock(source, source.bytes.Slice(stored.data() - source.bytes.data(), stored.size()), source.rows);
    block->Decode(Rows::Run(0, source.rows), lengths);
    starts_.Resize(size_t{source.rows} + 1);
    starts_[0] = 0;
    for (uint32_t row = 0; row < source.rows; ++row) {
      if (lengths.IsNull(row)) null_rows_.PushBack(row);
      const uint64_t length = lengths.IsNull(row) ? 0 : lengths.Number(row);
      if (length > kMostListItems - starts_[row]) throw DamagedData("a block has too many list items");
      starts_[row + 1] = starts_[row] + static_cast<uint32_t>(length);
    }
    source.kind = item_kind_;
    items_ = OpenInnerBlock(source, starts_[source.rows]);
  }

  void Decode(Rows rows, Column& out) const override {
    if (rows.count == 0) return;
    RowList listed;
    Column items(item_kind_);
    if (const Rows wanted = ItemsOf(rows, listed); wanted.count > 0) items_->Decode(wanted, items);
    const size_t room = items.ValueBytes() + items.size() * kMostElementOverhead;
    char* bytes = out.Allocate(room);
    const char* end = bytes + room;
    const size_t first = out.size();
    std::string_view* lists = out.ExtendStrings(rows.count);
    for (uint32_t i = 0, item = 0; i < rows.count; ++i) {
      const char* begin = bytes;
      for (const uint32_t last = item + LengthOf(rows[i]); item < last; ++item) bytes = PutElement(items, item, bytes);
      lists[i] = {begin, bytes};
    }
    out.Unallocate(end - bytes);
    for (uint32_t i = null_rows_.empty() ? 0 : rows.count; i-- > 0;) {
      if (IsNull(rows[i])) out.SetNull(first + i);
    }
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    BlockFilter::State& state = filter.state();
    const auto* wanted = state.test.As<HasElement>();
    if (wanted == nullptr || wanted->among != Elements::kListItems) return FilterByDecoding(*this, filter, selection);
    if (!state.items || state.items->test().kind() != item_kind_) {
      state.items = std::make_unique<BlockFilter>(TestOfItems(*wanted, item_kind_));
    }
    Selection& items = state.selected_items;
    items.SelectAll(starts_[starts_.size() - 1]);
    if (!selection.all()) {
      const Rows of_rows = ItemsOf(selection.rows(), state.listed_items);
      for (uint32_t i = 0; i < of_rows.count; ++i) items.list()[i] = of_rows[i];
      items.Narrow(of_rows.count);
    }
    const size_t decoded = items.empty() ? 0 : items_->Filter(*state.items, items);
    const Rows found = items.rows();
    uint32_t next = 0;
    selection.KeepIf([&](uint32_t, uint32_t row) {
      if (IsNull(row)) return state.test.passes_null();
      while (next < found.count && found[next] < starts_[row]) ++next;
      return (next < found.count && found[next] < starts_[row + 1]) != state.test.negated();
    });
    return decoded;
  }

  void LoadRows(uint32_t begin, uint32_t end, const LoadBytes& load) const override {
    if (starts_[begin] < starts_[end]) items_->LoadRows(starts_[begin], starts_[end], load);
  }

  std::string_view encoding() const override { return "lists"; }
  size_t memory_bytes() const override {
    return sizeof *this + 4 * (starts_.size() + 2 * null_rows_.size()) + items_->memory_bytes();
  }

 private:
  uint32_t LengthOf(uint32_t row) const { return starts_[row + 1] - starts_[row]; }
  bool IsNull(uint32_t row) const { return LengthOf(row) == 0 && std::ranges::binary_search(null_rows_, row); }

  /// The result may view `listed`.
  Rows ItemsOf(Rows rows, RowList& listed) const {
    if (rows.is_run()) return Rows::Run(starts_[rows.first], starts_[rows.first + rows.count] - starts_[rows.first]);
    listed.Resize(0);
    for (uint32_t i = 0; i < rows.count; ++i) {
      for (uint32_t item = starts_[rows[i]]; item < starts_[rows[i] + 1]; ++item) listed.PushBack(item);
    }
    return Rows::List(listed.data(), listed.size());
  }

  Kind item_kind_;
  /// Each row's first item, and then the count of items.
  RowList starts_;
  RowList null_rows_;
  BlockPointer items_;
};

}  // namespace

bool SplitLists(const Column& lists, Column& lengths, Column& items) {
  for (size_t row = 0; row < lists.size(); ++row) {
    if (lists.IsNull(row)) {
      lengths.Append(std::nullopt);
      continue;
    }
    const size_t before = items.size();
    for (ElementReader reader(lists.String(row)); !reader.done();) AppendFromElement(reader.Next(), items);
    if (items.size() > kMostListItems) return false;
    lengths.AppendNumber(static_cast<int64_t>(items.size() - before));
  }
  return true;
}

std::string WriteListsHeader(Kind item_kind, std::string_view lengths) {
  std::string header = StartBlock(Encoding::kLists);
  ByteWriter out(header);
  out.Fixed(item_kind);
  out.String(lengths);
  return header;
}

BlockPointer OpenLists(BlockSource& source) { return std::make_shared<ListBlock>(source); }

}  // namespace lamella
