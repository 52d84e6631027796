#include "index/terms.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "index/column_values.h"
#include "predicate/pattern.h"

namespace lamella {
namespace {

constexpr size_t kDefaultGramBytes = 4;
/// Sets the bit that tells ASCII's cases apart. Other bytes that it confuses only cost precision.
constexpr uint64_t kFoldCase = 0x2020202020202020;
constexpr uint64_t kOutsideAscii = 0x8080808080808080;

/// A longer gram would not fit a term, and its first eight bytes serve nearly as well.
size_t GramBytes(const IndexSpec& spec) {
  return spec.arguments.empty() ? kDefaultGramBytes : static_cast<size_t>(std::clamp(spec.arguments[0], 1.0, 8.0));
}

size_t HomeSlot(Term term, size_t slot_mask) { return ((term * 0x9E3779B97F4A7C15ULL) >> 40) & slot_mask; }

/// Returns the OR of the grams.
template <class Visit>
uint64_t ForEachGram(std::string_view text, size_t gram_bytes, Visit&& visit) {
  if (text.size() < gram_bytes) return 0;
  const uint64_t mask = ~uint64_t{0} >> (64 - 8 * gram_bytes);
  const uint64_t fold = kFoldCase & mask;
  uint64_t all = 0;
  uint64_t last_word = 0;
  size_t at = 0;
  if (text.size() >= sizeof(uint64_t)) {
#pragma GCC unroll 4
    for (; at < text.size() - sizeof(uint64_t); ++at) {
      const auto word = LoadUnaligned<uint64_t>(text.data() + at);
      all |= word;
      visit((word & mask) | fold);
    }
    last_word = LoadUnaligned<uint64_t>(text.data() + at);
  } else {
    std::memcpy(&last_word, text.data(), text.size());
  }
  all |= last_word;
  for (; at + gram_bytes <= text.size(); ++at, last_word >>= 8) visit((last_word & mask) | fold);
  return all;
}

/// Leaves out a token at an end of the fragment that the value may go on from. Returns the OR of the tokens' bytes.
template <class Visit>
uint64_t ForEachWholeToken(Fragment fragment, Visit&& visit) {
  const std::string_view text = fragment.text;
  uint64_t all = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    uint64_t hash = 0;
    for (; at < text.size() && IsTokenByte(text[at]); ++at) {
      const auto byte = static_cast<uint8_t>(text[at]);
      all |= byte;
      hash = hash * 0x100000001B3ULL + (byte | 0x20U);
    }
    if (at > start && (start > 0 || fragment.at_start) && (at < text.size() || fragment.at_end)) visit(hash << 1 | 1);
  }
  return all;
}

template <class Visit>
uint64_t ForEachTextTerm(const IndexSpec& spec, Fragment fragment, Visit&& visit) {
  return spec.type == IndexType::kNgram ? ForEachGram(fragment.text, GramBytes(spec), visit)
                                        : ForEachWholeToken(fragment, visit);
}

/// The text with the two letters outside ASCII that lower into it replaced; empty if it has neither.
std::string LowerIntoAscii(std::string_view text) {
  constexpr std::string_view kDottedI = "\xC4\xB0";
  constexpr std::string_view kKelvin = "\xE2\x84\xAA";
  std::string lowered;
  if (text.find(kDottedI) == std::string_view::npos && text.find(kKelvin) == std::string_view::npos) return lowered;
  while (!text.empty()) {
    size_t taken = 1;
    char letter = text.front();
    if (text.starts_with(kDottedI)) {
      taken = kDottedI.size();
      letter = 'i';
    } else if (text.starts_with(kKelvin)) {
      taken = kKelvin.size();
      letter = 'k';
    }
    lowered.push_back(letter);
    text.remove_prefix(taken);
  }
  return lowered;
}

}  // namespace

void AppendTextTerms(const IndexSpec& spec, Fragment fragment, std::vector<Term>& terms) {
  ForEachTextTerm(spec, fragment, [&](Term term) { terms.push_back(term); });
}

void TermSet::Add(const Column& granule) {
  if (CountNulls(granule) > 0) Insert(kNullTerm);
  if (spec_.type == IndexType::kBloom) {
    ForEachHash(granule, spec_.elements, [&](uint64_t hash) { Insert(TermOfHash(hash)); });
  } else {
    ForEachString(granule, spec_.elements, [&](std::string_view text) { AddText(text); });
  }
}

void TermSet::AddText(std::string_view text) {
  if (AddTextAsItIs(text)) AddTextAsItIs(LowerIntoAscii(text));
}

bool TermSet::AddTextAsItIs(std::string_view text) {
  // Nearly every term is a repeat that sits in its home slot. Local copies keep that path in registers.
  const Term* slots = slots_.data();
  size_t slot_mask = slots_.size() - 1;
  const uint64_t all = ForEachTextTerm(spec_, {text, true, true}, [&](Term term) {
    if (slots[HomeSlot(term, slot_mask)] == term) [[likely]] {
      return;
    }
    Insert(term);
    slots = slots_.data();
    slot_mask = slots_.size() - 1;
  });
  return (all & kOutsideAscii) != 0;
}

void TermSet::Insert(Term term) {
  const size_t slot_mask = slots_.size() - 1;
  size_t slot = HomeSlot(term, slot_mask);
  for (; slots_[slot] != 0; slot = (slot + 1) & slot_mask) {
    if (slots_[slot] == term) return;
  }
  if (overflowed()) return;
  slots_[slot] = term;
  used_.push_back(static_cast<uint32_t>(slot));
  if (used_.size() <= slots_.size() / 4) return;
  const std::vector<Term> old_slots = std::exchange(slots_, std::vector<Term>(2 * slots_.size()));
  for (const uint32_t old_slot : std::exchange(used_, {})) Insert(old_slots[old_slot]);
}

void TermSet::Clear() {
  for (const uint32_t slot : used_) slots_[slot] = 0;
  used_.clear();
}

}  // namespace lamella
