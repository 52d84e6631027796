#include "table/row_mask.h"

#include "base/error.h"
#include "table/envelope.h"

namespace lamella {

uint64_t RowMask::CountIn(uint64_t first, uint64_t end) const {
  if (first >= end) return 0;
  const uint64_t first_word = first / 64;
  const uint64_t last_word = (end - 1) / 64;
  uint64_t count = 0;
  for (uint64_t index = first_word; index <= last_word; ++index) {
    uint64_t word = words_[index];
    if (index == first_word) word &= ~uint64_t{0} << (first % 64);
    if (index == last_word) word &= ~uint64_t{0} >> (63 - (end - 1) % 64);
    if (word != 0) count += std::popcount(word);
  }
  return count;
}

bool RowMask::Intersects(const RowMask& other) const {
  for (size_t index = 0; index < words_.size(); ++index) {
    if ((words_[index] & other.words_[index]) != 0) return true;
  }
  return false;
}

void RowMask::Add(const RowMask& other) {
  for (size_t index = 0; index < words_.size(); ++index) words_[index] |= other.words_[index];
  Recount();
}

void RowMask::Remove(const RowMask& other) {
  for (size_t index = 0; index < words_.size(); ++index) words_[index] &= ~other.words_[index];
  Recount();
}

void RowMask::Invert() {
  for (uint64_t& word : words_) word = ~word;
  if (rows_ % 64 != 0) words_.back() &= (uint64_t{1} << (rows_ % 64)) - 1;
  count_ = rows_ - count_;
}

std::string RowMask::Serialize() const {
  return Deflate({reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)});
}

RowMask RowMask::Parse(std::string_view bytes, uint64_t rows) {
  const size_t size = (rows + 63) / 64 * sizeof(uint64_t);
  const std::string words = Inflate(bytes, size);
  if (words.size() != size) throw DamagedData("a bitmap has the wrong size");
  RowMask mask(rows);
  words.copy(reinterpret_cast<char*>(mask.words_.data()), size);
  if (rows % 64 != 0 && mask.words_.back() >> (rows % 64) != 0) throw DamagedData("a bitmap has too many rows");
  mask.Recount();
  return mask;
}

}  // namespace lamella
