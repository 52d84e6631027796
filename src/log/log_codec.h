// The bytes of log entries and checkpoints. Decoding throws DamagedData naming `file`, or BadInput for a newer format.
// The parts that it makes read from `store`.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "log/edit.h"
#include "table/envelope.h"

namespace lamella {

constexpr std::string_view kEntryMagic = "LMLG";
constexpr std::string_view kCheckpointMagic = "LMCP";
/// As much of an entry as `IdOfEntry` needs.
constexpr size_t kEntryHeadBytes = kEnvelopeHeadBytes + sizeof(uint64_t);

/// Throws BadInput if writing to the database takes a feature that this release lacks.
void RequireFeaturesToWrite(const Snapshot& snapshot, const Store& store);

std::string EncodeEntry(const LogEntry& entry);
LogEntry DecodeEntry(std::string_view bytes, const std::string& file, const std::shared_ptr<Store>& store);
uint64_t IdOfEntry(std::string_view head);

/// A snapshot as it is stored.
struct Checkpoint : Lineage {
  Version version = 0;
  std::vector<std::shared_ptr<const Table>> tables;
  std::vector<std::shared_ptr<const CatalogObject>> objects;
  SharedMap<std::string, uint64_t> counters;
  int64_t history_retention = 0;
};

std::string EncodeCheckpoint(const Snapshot& snapshot);
Snapshot DecodeCheckpoint(std::string_view bytes, const std::string& file, const std::shared_ptr<Store>& store);

/// Parts on their way from the process that wrote them to the one that commits them.
struct PartShipment {
  /// No fence up to this version names their write.
  Version unfenced_at = 0;
  /// Each with only the parts that are new.
  std::vector<Table> tables;
  Features features;
};

std::string EncodeShipment(const PartShipment& shipment);
PartShipment DecodeShipment(std::string_view bytes, const std::shared_ptr<Store>& store);

}  // namespace lamella
