#include "column/column.h"

#include <algorithm>
#include <cstring>

#include "base/buffer.h"

namespace lamella {
namespace {

constexpr size_t kFirstArenaBytes = 1024;
constexpr size_t kLargestArenaBytes = size_t{1} << 20;

template <class T>
void Gather(const T* from, Rows rows, T* out) {
  if (rows.is_run()) {
    std::copy_n(from + rows.first, rows.count, out);
  } else {
    for (uint32_t i = 0; i < rows.count; ++i) out[i] = from[rows.list[i]];
  }
}

}  // namespace

void Column::Clear() {
  numbers_.Clear();
  strings_.Clear();
  codes_.Clear();
  dictionary_.reset();
  nulls_.clear();
  owners_.clear();
  arena_used_ = 0;
  if (arena_.use_count() == 1) {
    owners_.push_back(arena_);
  } else {
    arena_.reset();
  }
  allocated_bytes_ = arena_ ? arena_size_ : 0;
  is_borrowing_ = false;
}

bool Column::IsAllNull() const {
  return may_have_nulls() && nulls_.size() == size() && std::memchr(nulls_.data(), 0, nulls_.size()) == nullptr;
}

NullableScalar Column::Get(size_t row) const {
  if (IsNull(row)) return std::nullopt;
  return kind_ == Kind::kBytes ? Scalar(std::string(String(row))) : Scalar(Number(row));
}

size_t Column::ValueBytes() const {
  if (kind_ != Kind::kBytes) return size() * sizeof(int64_t);
  size_t bytes = 0;
  for (size_t row = 0; row < size(); ++row) bytes += String(row).size();
  return bytes;
}

void Column::Flatten() {
  Gather(dictionary_->strings_.data(), Rows::List(codes_.data(), codes_.size()), strings_.Extend(codes_.size()));
  codes_.Clear();
  dictionary_.reset();
}

uint32_t* Column::ExtendCodes(const std::shared_ptr<const Column>& dictionary, size_t count) {
  if (dictionary_ != dictionary) {
    if (size() > 0) return nullptr;
    dictionary_ = dictionary;
    Retain(dictionary);
  }
  return codes_.Extend(count);
}

void Column::SetNull(size_t row) {
  if (row >= nulls_.size()) nulls_.resize(row + 1);
  nulls_[row] = 1;
}

char* Column::Allocate(size_t bytes) {
  if (!arena_ || bytes > arena_size_ - arena_used_) {
    arena_size_ = std::max(bytes, std::clamp(2 * arena_size_, kFirstArenaBytes, kLargestArenaBytes));
    arena_ = std::make_shared_for_overwrite<char[]>(arena_size_ + Buffer::kPadding);
    arena_used_ = 0;
    allocated_bytes_ += arena_size_;
    owners_.push_back(arena_);
  }
  arena_used_ += bytes;
  return arena_.get() + arena_used_ - bytes;
}

void Column::Retain(Owner owner) {
  is_borrowing_ = true;
  // Sources tend to repeat, so the latest few owners catch nearly all duplicates.
  const auto recent = owners_.end() - static_cast<ptrdiff_t>(std::min<size_t>(owners_.size(), 16));
  if (std::find(recent, owners_.end(), owner) == owners_.end()) owners_.push_back(std::move(owner));
}

void Column::AppendString(std::string_view bytes) { *ExtendStrings(1) = Copy(bytes); }

void Column::AppendRepeated(const NullableScalar& value, size_t count) {
  if (count == 0) return;
  const size_t first = size();
  if (kind_ == Kind::kBytes) {
    AppendString(value ? std::string_view(std::get<std::string>(*value)) : std::string_view());
    const std::string_view copy = strings_[first];
    std::fill_n(ExtendStrings(count - 1), count - 1, copy);
  } else {
    std::fill_n(ExtendNumbers(count), count, value ? std::get<int64_t>(*value) : 0);
  }
  if (!value) {
    nulls_.resize(first);
    nulls_.resize(first + count, 1);
  }
}

void Column::AppendRows(const Column& source, Rows rows) {
  if (rows.count == 0) return;
  const size_t first = size();
  if (kind_ != Kind::kBytes) {
    Gather(source.numbers_.data(), rows, ExtendNumbers(rows.count));
  } else if (uint32_t* codes = source.dictionary_ ? ExtendCodes(source.dictionary_, rows.count) : nullptr) {
    Gather(source.codes_.data(), rows, codes);
  } else {
    std::string_view* out = ExtendStrings(rows.count);
    for (uint32_t i = 0; i < rows.count; ++i) out[i] = source.String(rows[i]);
    for (const Owner& owner : source.owners_) Retain(owner);
  }
  if (!source.may_have_nulls()) return;
  uint32_t end = rows.count;
  while (end > 0 && !source.IsNull(rows[end - 1])) --end;
  if (end == 0) return;
  nulls_.resize(first + end);
  uint8_t* flags = nulls_.data() + first;
  for (uint32_t i = 0; i < end; ++i) flags[i] = source.IsNull(rows[i]) ? 1 : 0;
}

void Column::AppendSpread(const Column& source, Rows positions, size_t count) {
  if (positions.count == count) return AppendRows(source, Rows::Run(0, count));
  const size_t first = size();
  const auto spread = [&]<class T>(T* out, T filler, const auto& value_at) {
    std::fill_n(out, count, filler);
    for (uint32_t i = 0; i < positions.count; ++i) out[positions[i]] = value_at(i);
  };
  const auto& dictionary = positions.count == 0 ? dictionary_ : source.dictionary_;
  if (kind_ != Kind::kBytes) {
    spread(ExtendNumbers(count), int64_t{0}, [&](uint32_t i) { return source.numbers_[i]; });
  } else if (uint32_t* codes = dictionary ? ExtendCodes(dictionary, count) : nullptr) {
    spread(codes, uint32_t{0}, [&](uint32_t i) { return source.codes_[i]; });
  } else {
    spread(ExtendStrings(count), std::string_view(Allocate(0), 0), [&](uint32_t i) { return source.String(i); });
    for (const Owner& owner : source.owners_) Retain(owner);
  }
  nulls_.resize(first);
  nulls_.resize(first + count, 1);
  for (uint32_t i = 0; i < positions.count; ++i) nulls_[first + positions[i]] = source.IsNull(i) ? 1 : 0;
  while (nulls_.back() == 0) nulls_.pop_back();
}

}  // namespace lamella
