#include "part/new_files.h"

#include <utility>

#include "base/file_checksum.h"

namespace lamella {

class NewFiles::Writer final : public FileWriter {
 public:
  Writer(std::unique_ptr<FileWriter> file, Measures& measures) : file_(std::move(file)), measures_(measures) {}

  void ExpectAbout(uint64_t bytes) override { file_->ExpectAbout(bytes); }

  void Append(std::string_view bytes) override {
    file_->Append(bytes);
    checksum_.Add(bytes);
    measures_.bytes += bytes.size();
  }

  void Finish() override {
    file_->Finish();
    measures_.checksum = checksum_.value();
  }

 private:
  std::unique_ptr<FileWriter> file_;
  Measures& measures_;
  FileChecksum checksum_;
};

NewFiles::~NewFiles() {
  try {
    for (const auto& [path, measures] : files_) Remove(path);
  } catch (const std::exception&) {
    return;  // Clean-up removes what stays.
  }
}

std::unique_ptr<FileWriter> NewFiles::Create(const std::string& path, FileClass use) {
  std::unique_lock lock(mutex_);
  Measures& measures = files_[path];
  lock.unlock();
  return std::make_unique<Writer>(ForwardingStore::Create(path, use), measures);
}

void NewFiles::Describe(const std::string& path, PartFile& file) const {
  const Measures& measures = files_.at(path);
  file.bytes = measures.bytes;
  file.checksum = measures.checksum;
}

}  // namespace lamella
