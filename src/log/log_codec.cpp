#include "log/log_codec.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <ranges>
#include <utility>

#include "log/format1.h"
#include "log/log_fields.h"
#include "log/value_reader.h"

namespace lamella {
namespace {

constexpr std::string_view kShipmentMagic = "LMSH";
/// The additions to format 2 that this release knows. There are none yet.
constexpr std::array<std::string_view, 0> kKnownFeatures{};

class ValueWriter {
 public:
  explicit ValueWriter(std::string& bytes) : bytes_(bytes), out_(bytes) {}

  template <class T>
  void Put(const T& value) {
    if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
      out_.Varint(static_cast<uint64_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      out_.SignedVarint(value);
    } else if constexpr (requires { value.begin(); }) {
      out_.Varint(value.size());
      for (const auto& item : value) Put(item);
    } else {
      uint64_t number = 0;
      std::apply([&](const auto&... fields) { (this->PutField(++number, fields), ...); }, log_fields::Of(value));
      out_.Varint(0);
    }
  }

  template <class Key, class T>
  void Put(const std::pair<Key, T>& item) {
    Put(item.first);
    Put(item.second);
  }

  template <class T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }

  template <class T>
  void Put(const std::shared_ptr<const T>& value) {
    Put(*value);
  }

  void Put(double value) { out_.Fixed(value); }
  void Put(const std::string& value) { out_.String(value); }
  void Put(const NullableScalar& value) { WriteScalar(out_, value); }
  void Put(const Part& part) { Put(part.info()); }

  void Put(const std::shared_ptr<const DeleteBitmap>& deletes) {
    assert(!deletes->unsaved());
    Put(deletes->layers());
  }

 private:
  /// Numbers are always written, so that a default can change without changing what a file means.
  template <class T>
  static bool IsLeftOut(const T& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else if constexpr (requires { *value; }) {
      return !value;
    } else if constexpr (std::is_same_v<T, IndexDescriptor>) {
      return value == IndexDescriptor();
    } else {
      return false;
    }
  }

  template <class T>
  void PutField(uint64_t number, const T& value) {
    if (IsLeftOut(value)) return;
    out_.Varint(number);
    const size_t start = bytes_.size();
    Put(value);
    std::string length;
    ByteWriter(length).Varint(bytes_.size() - start);
    bytes_.insert(start, length);
  }

  std::string& bytes_;
  ByteWriter out_;
};

struct NumberedFields {
  template <class Record>
  static void ReadRecord(ValueReader<NumberedFields>& reader, Record& record) {
    for (uint64_t previous = 0;;) {
      const uint64_t number = reader.in().Varint();
      if (number == 0) return;
      if (number <= std::exchange(previous, number)) throw DamagedData("fields are out of order");
      const std::string_view bytes = reader.in().String();
      // A number past the list's end is a later release's field, and is skipped.
      uint64_t place = 0;
      std::apply([&](auto&... fields) { ((++place == number ? reader.GetWhole(bytes, fields) : void()), ...); },
                 log_fields::Of(record));
    }
  }
};

void RequireKnown(const std::vector<std::string>& features, const std::string& place, std::string_view use) {
  for (const std::string& feature : features) {
    if (std::ranges::find(kKnownFeatures, feature) != kKnownFeatures.end()) continue;
    throw BadInput(place + " uses the feature '" + feature + "', which this release lacks: it needs a newer Lamella " +
                   std::string(use));
  }
}

template <class Record>
std::string EncodeRecord(std::string_view magic, const Record& record) {
  std::string payload;
  if constexpr (std::is_same_v<Record, LogEntry>) ByteWriter(payload).Fixed(record.id);
  ValueWriter writer(payload);
  writer.Put(record.features);
  writer.Put(record);
  return Seal(magic, payload);
}

template <class Record>
Record DecodeRecord(std::string_view magic, std::string_view bytes, const std::string& file,
                    const std::shared_ptr<Store>& store) {
  ValueReader<NumberedFields> reader(Unseal(magic, bytes, file), store);
  try {
    Record record;
    if constexpr (std::is_same_v<Record, LogEntry>) record.id = reader.in().Fixed<uint64_t>();
    if constexpr (!std::is_same_v<Record, PartShipment>) {
      if (FormatOfSealed(bytes) == 1) {
        ReadFormat1(reader.in().rest(), store, record);
        return record;
      }
    }
    // The features come first, because a feature may change how the rest is read.
    reader.Get(record.features);
    RequireKnown(record.features.to_read, file, "to read it");
    reader.GetWhole(reader.in().rest(), record);
    return record;
  } catch (const DamagedData& error) {
    throw DamagedData::In(file, error.what());
  }
}

}  // namespace

void RequireFeaturesToWrite(const Snapshot& snapshot, const Store& store) {
  if (snapshot.features.to_write.empty()) return;
  RequireKnown(snapshot.features.to_write, "the database at " + store.Locate(""), "to write to it");
}

std::string EncodeEntry(const LogEntry& entry) { return EncodeRecord(kEntryMagic, entry); }

LogEntry DecodeEntry(std::string_view bytes, const std::string& file, const std::shared_ptr<Store>& store) {
  return DecodeRecord<LogEntry>(kEntryMagic, bytes, file, store);
}

uint64_t IdOfEntry(std::string_view head) { return LoadUnaligned<uint64_t>(head.data() + kEnvelopeHeadBytes); }

std::string EncodeCheckpoint(const Snapshot& snapshot) {
  Checkpoint checkpoint{Lineage(snapshot), snapshot.version, {}, {}, snapshot.counters, snapshot.history_retention};
  for (const auto& table : snapshot.tables) checkpoint.tables.push_back(table);
  for (const auto& object : snapshot.objects) checkpoint.objects.push_back(object);
  return EncodeRecord(kCheckpointMagic, checkpoint);
}

Snapshot DecodeCheckpoint(std::string_view bytes, const std::string& file, const std::shared_ptr<Store>& store) {
  const auto checkpoint = DecodeRecord<Checkpoint>(kCheckpointMagic, bytes, file, store);
  Snapshot snapshot;
  static_cast<Lineage&>(snapshot) = checkpoint;
  snapshot.version = checkpoint.version;
  snapshot.counters = checkpoint.counters;
  snapshot.history_retention = checkpoint.history_retention;
  for (const auto& table : checkpoint.tables) snapshot.PutTable(table);
  for (const auto& object : checkpoint.objects) snapshot.objects.Put(object);
  return snapshot;
}

std::string EncodeShipment(const PartShipment& shipment) { return EncodeRecord(kShipmentMagic, shipment); }

PartShipment DecodeShipment(std::string_view bytes, const std::shared_ptr<Store>& store) {
  return DecodeRecord<PartShipment>(kShipmentMagic, bytes, "a description of exported parts", store);
}

}  // namespace lamella
