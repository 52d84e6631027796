#include "encoding/strings/string_dictionary.h"

#include <algorithm>

#include "encoding/any_type/codebook.h"
#include "encoding/filter_state.h"

namespace lamella {
namespace {

constexpr size_t kMostStringEntries = size_t{1} << 15;
constexpr size_t kMostDictionaryBytes = size_t{1} << 20;
constexpr size_t kFewestStringEntries = 64;
constexpr size_t kFewestDictionaryBytes = 1024;
/// An entry and its slots, while a dictionary is written.
constexpr size_t kBytesPerEntry = 32;
/// An entry pays for itself if it serves this many rows.
constexpr size_t kRowsPerEntry = 4;
constexpr size_t kLongestExactKey = 8;

/// A hash that is exact for short strings: two strings of one length, up to `kLongestExactKey`, never share it.
uint64_t DictionaryKey(std::string_view text) {
  const size_t size = text.size();
  if (size > kLongestExactKey) return HashBytes(text);
  if (size == 0) return 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const uint64_t word = size >= 4
                            ? LoadUnaligned<uint32_t>(bytes) | uint64_t{LoadUnaligned<uint32_t>(bytes + size - 4)} << 32
                            : bytes[0] | uint64_t{bytes[size / 2]} << 8 | uint64_t{bytes[size - 1]} << 16;
  return HashNumber(word);
}

class StringDictionaryBlock final : public StoredBlock {
 public:
  explicit StringDictionaryBlock(BlockSource& source)
      : StoredBlock(source), dictionary_(source.codebook ? source.codebook->dictionary : nullptr) {
    if (!dictionary_) throw DamagedData("a block's dictionary is missing");
    codes_ = ReadCodes(source.in, source.rows, dictionary_->size());
  }

  void Decode(Rows rows, Column& out) const override {
    if (rows.count == 0) return;
    if (uint32_t* codes = out.ExtendCodes(dictionary_, rows.count)) {
      kernels::Unpack(codes_, rows, codes);
      return;
    }
    out.Retain(dictionary_);
    const Strings entries = dictionary_->strings();
    std::string_view* views = out.ExtendStrings(rows.count);
    for (uint32_t i = 0; i < rows.count; ++i) views[i] = entries[codes_[rows[i]]];
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    const Strings entries = dictionary_->strings();
    auto& verdicts = filter.state().verdicts;
    if (verdicts.dictionary != dictionary_) verdicts = {dictionary_, CodeSet(entries.size()), CodeSet(entries.size())};
    const auto test_entry = [&](uint64_t code) {
      if (verdicts.tested.Contains(code)) return;
      verdicts.tested.Add(static_cast<uint32_t>(code));
      if (filter.state().test.Passes(entries[code])) verdicts.passing.Add(static_cast<uint32_t>(code));
    };
    if (!verdicts.tested.is_full()) {
      // Test only the entries that these rows use, until as many rows have been seen as the dictionary has entries.
      // From then on it is cheaper to test them all.
      const Rows rows = selection.rows();
      verdicts.rows_seen += rows.count;
      const bool all = verdicts.rows_seen >= entries.size();
      for (size_t i = 0; i < (all ? entries.size() : rows.count); ++i) test_entry(all ? i : codes_[rows[i]]);
    }
    verdicts.passing.Filter(codes_, selection);
    return 0;
  }

  std::string_view encoding() const override { return "dictionary"; }

 private:
  std::shared_ptr<const Column> dictionary_;
  PackedBits codes_;
};

}  // namespace

DictionaryWriter::DictionaryWriter(size_t memory_bytes)
    : most_entries_(std::clamp(memory_bytes / 2 / kBytesPerEntry, kFewestStringEntries, kMostStringEntries)),
      most_bytes_(std::clamp(memory_bytes / 2, kFewestDictionaryBytes, kMostDictionaryBytes)) {}

void DictionaryWriter::Preview(Strings sample, uint64_t part_rows) {
  std::vector<uint64_t> keys;
  keys.reserve(sample.size());
  size_t bytes = 0;
  for (const std::string_view text : sample) {
    keys.push_back(DictionaryKey(text));
    bytes += text.size();
  }
  std::ranges::sort(keys);
  size_t distinct = 0;
  size_t once = 0;
  size_t twice = 0;
  for (auto first = keys.begin(); first != keys.end(); ++distinct) {
    const auto end = std::find_if(first, keys.end(), [&](uint64_t key) { return key != *first; });
    once += end - first == 1 ? 1 : 0;
    twice += end - first == 2 ? 1 : 0;
    first = end;
  }
  // Chao's estimate: the more values were seen once rather than twice, the more were not seen at all.
  const size_t estimate = distinct + once * once / (2 * twice + 1);
  const bool fits = estimate <= most_entries_ && estimate * bytes <= most_bytes_ * sample.size();
  const bool repeats = distinct < sample.size() && estimate * kRowsPerEntry <= part_rows;
  expected_entries_ = fits && repeats ? 2 * estimate : 0;
}

size_t DictionaryWriter::FindSlot(std::string_view text, uint64_t key) const {
  for (size_t slot = key;; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == 0) return slot;
    const Entry& entry = entries_[slots_[slot] - 1];
    if (entry.key == key && entry.size == text.size() && (text.size() <= kLongestExactKey || Text(entry) == text))
      return slot;
  }
}

void DictionaryWriter::Rehash(size_t slots) {
  slots_.assign(slots, 0);
  for (size_t code = 0; code < entries_.size(); ++code) {
    slots_[FindSlot(Text(entries_[code]), entries_[code].key)] = static_cast<uint16_t>(code + 1);
  }
}

std::optional<std::string> DictionaryWriter::Write(Strings strings, size_t rows) {
  const size_t old_entries = entries_.size();
  const size_t limit = std::min(most_entries_, std::max(old_entries + rows / kRowsPerEntry, expected_entries_));
  if (slots_.size() < 4 * limit || slots_.empty()) Rehash(std::bit_ceil(4 * limit + 1));
  RowList codes;
  codes.Resize(strings.size());
  for (size_t row = 0; row < strings.size(); ++row) {
    const std::string_view text = strings[row];
    if (row > 0 && SameView(text, strings[row - 1])) {
      codes[row] = codes[row - 1];
      continue;
    }
    const uint64_t key = DictionaryKey(text);
    uint16_t& slot = slots_[FindSlot(text, key)];
    if (slot == 0) {
      if (entries_.size() == limit || text_.size() + text.size() > most_bytes_) {
        // The dictionary is full, so take back the entries of this call. Removing the newest first leaves no gap in the
        // probe sequence of an older one.
        for (; entries_.size() > old_entries; entries_.pop_back()) {
          slots_[FindSlot(Text(entries_.back()), entries_.back().key)] = 0;
          text_.resize(entries_.back().begin);
        }
        return std::nullopt;
      }
      entries_.push_back({key, static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(text.size())});
      text_ += text;
      slot = static_cast<uint16_t>(entries_.size());
    }
    codes[row] = slot - 1U;
  }
  std::string block = StartBlock(Encoding::kStringDictionary);
  WriteCodes(codes, block);
  return block;
}

void DictionaryWriter::WriteDictionary(ByteWriter& out) const {
  out.Varint(entries_.size());
  for (const Entry& entry : entries_) out.String(Text(entry));
}

std::shared_ptr<const Column> ReadDictionary(ByteReader& in, const Buffer& bytes) {
  const size_t count = in.Count();
  if (count == 0) return nullptr;
  if (count > kMostStringEntries) throw DamagedData("a dictionary is too large");
  auto dictionary = std::make_shared<Column>(Kind::kBytes);
  dictionary->Retain(bytes.memory());
  std::generate_n(dictionary->ExtendStrings(count), count, [&] { return in.String(); });
  return dictionary;
}

BlockPointer OpenStringDictionary(BlockSource& source) { return std::make_shared<StringDictionaryBlock>(source); }

}  // namespace lamella
