#include "part/pack.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "part/new_files.h"
#include "store/forwarding_store.h"

namespace lamella {
namespace {

class PackedFiles final : public ForwardingStore {
 public:
  PackedFiles(std::shared_ptr<Store> store, const PartInfo& info)
      : ForwardingStore(*store), owned_(std::move(store)), pack_(info.PathOfPack()) {
    for (const PartFile& file : info.files) {
      if (file.pack_offset) members_.push_back({info.PathOf(file), *file.pack_offset, file.bytes});
    }
  }

  Buffer Read(const std::string& path, uint64_t offset, uint64_t size, FileClass use, IoContext& io) override {
    const Member* member = Find(path);
    if (member == nullptr) return ForwardingStore::Read(path, offset, size, use, io);
    if (offset > member->bytes || size > member->bytes - offset) ThrowTooShort(Locate(path), offset + size);
    // One cache holds the pack, so reading a part's metadata brings its data along.
    return ForwardingStore::Read(pack_, member->offset + offset, size, use == FileClass::kLog ? use : FileClass::kIndex,
                                 io);
  }

  void ReadAhead(const std::string& path, uint64_t offset, uint64_t size) override {
    const Member* member = Find(path);
    ForwardingStore::ReadAhead(StoredPath(path), offset + (member == nullptr ? 0 : member->offset), size);
  }

  bool IsAtHand(const std::string& path) override { return ForwardingStore::IsAtHand(StoredPath(path)); }
  bool Forget(const std::string& path) override { return ForwardingStore::Forget(StoredPath(path)); }
  std::string Locate(const std::string& path) const override { return ForwardingStore::Locate(StoredPath(path)); }

 private:
  struct Member {
    std::string path;
    uint64_t offset;
    uint64_t bytes;
  };

  const Member* Find(const std::string& path) const {
    const auto found = std::ranges::find(members_, path, &Member::path);
    return found == members_.end() ? nullptr : &*found;
  }

  const std::string& StoredPath(const std::string& path) const { return Find(path) == nullptr ? path : pack_; }

  const std::shared_ptr<Store> owned_;
  const std::string pack_;
  std::vector<Member> members_;
};

}  // namespace

void WritePack(Store& store, std::span<PartDraft* const> drafts) {
  if (drafts.empty()) return;
  std::string bytes;
  for (PartDraft* draft : drafts) {
    for (PartFile& file : draft->info.files) file.pack_offset = file.pack_offset.value_or(0) + bytes.size();
    bytes += std::exchange(draft->packed, {});
  }
  for (PartDraft* draft : drafts) {
    draft->info.pack_bytes = bytes.size();
    if (drafts.size() > 1) draft->info.shared_pack = drafts.front()->info.name;
  }
  NewFiles files(store);
  WriteWholeFile(files, drafts.front()->info.PathOfPack(), bytes);
  files.Keep();
}

std::shared_ptr<Store> WithPackedFiles(std::shared_ptr<Store> store, const PartInfo& info) {
  return info.pack_bytes == 0 ? std::move(store) : std::make_shared<PackedFiles>(std::move(store), info);
}

}  // namespace lamella
