#include "part/new_files.h"

#include <utility>

#include "base/file_checksum.h"

namespace lamella {

class NewFiles::Writer final : public FileWriter {
 public:
  Writer(NewFiles& owner, const std::string& path, File& file) : owner_(owner), path_(path), file_(file) {
    if (!owner_.is_holding()) Open();
  }

  void ExpectAbout(uint64_t bytes) override {
    if (stored_) stored_->ExpectAbout(bytes);
  }

  void Append(std::string_view bytes) override {
    if (!stored_ && (owner_.room_ -= std::ssize(bytes)) < 0) Open();
    stored_ ? stored_->Append(bytes) : void(file_.held.append(bytes));
    checksum_.Add(bytes);
    file_.bytes += bytes.size();
  }

  void Finish() override {
    if (stored_) stored_->Finish();
    file_.checksum = checksum_.value();
  }

 private:
  void Open() {
    file_.is_in_store = true;
    stored_ = owner_.ForwardingStore::Create(path_, file_.use);
    if (!file_.held.empty()) stored_->Append(std::exchange(file_.held, {}));
  }

  NewFiles& owner_;
  const std::string& path_;
  File& file_;
  std::unique_ptr<FileWriter> stored_;
  FileChecksum checksum_;
};

NewFiles::~NewFiles() {
  try {
    for (const auto& [path, file] : files_) {
      if (file.is_in_store) Remove(path);
    }
  } catch (const std::exception&) {
    return;  // Clean-up removes what stays.
  }
}

std::unique_ptr<FileWriter> NewFiles::Create(const std::string& path, FileClass use) {
  std::unique_lock lock(mutex_);
  auto& [own_path, file] = *files_.try_emplace(path, File{.use = use}).first;
  lock.unlock();
  return std::make_unique<Writer>(*this, own_path, file);
}

void NewFiles::WriteHeld() {
  for (auto& [path, file] : files_) {
    if (std::exchange(file.is_in_store, true)) continue;
    const auto stored = ForwardingStore::Create(path, file.use);
    stored->Append(file.held);
    stored->Finish();
  }
}

void NewFiles::Describe(const std::string& path, PartFile& file) const {
  const File& made = files_.at(path);
  file.bytes = made.bytes;
  file.checksum = made.checksum;
}

void WriteWholeFile(Store& store, const std::string& path, std::string_view bytes) {
  const auto file = store.Create(path, FileClass::kIndex);
  file->Append(bytes);
  file->Finish();
}

}  // namespace lamella
