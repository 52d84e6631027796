#include "adapter/remote/s3_files.h"

#include "adapter/errors.h"
#include "adapter/remote/secrets.h"
#include "duckdb/common/file_opener.hpp"
#include "duckdb/function/scalar/string_common.hpp"
#include "store/s3/objects.h"
#include "store/s3/upload.h"

namespace lamella::adapter {
namespace {

constexpr std::string_view kScheme = "s3://";

struct Bucket {
  Bucket(ClientContext& context, const std::string& name, const std::string& path)
      : secrets(context, path), client(name, {.access = [this] { return secrets.Current(); }}) {}

  SecretSource secrets;
  S3Client client;
};

/// A connection's clients, which keep their sockets and credentials from one file to the next.
struct S3Session : ClientContextState {
  static shared_ptr<S3Session> Of(ClientContext& context) {
    return context.registered_state->GetOrCreate<S3Session>("lamella_s3_files");
  }

  Mutex mutex;
  /// By name and secret.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Bucket>> buckets;
  IoContext io;
};

/// A key or a prefix, and the way there.
class Place {
 public:
  Place(const std::string& path, optional_ptr<FileOpener> opener) {
    const optional_ptr<ClientContext> found = FileOpener::TryGetClientContext(opener);
    if (!found) throw NotImplementedException("Using %s in this way needs the httpfs extension", path);
    ClientContext& context = *found.get_mutable();
    if (FileSystem::GetFileSystem(context).SubSystemIsDisabled("S3FileSystem")) {
      throw PermissionException("File system S3FileSystem has been disabled by configuration");
    }
    const size_t slash = std::min(path.find('/', kScheme.size()), path.size());
    const std::string name = Guarded([&] { return ParseS3Location(path.substr(0, slash)).bucket; });
    key = path.substr(std::min(slash + 1, path.size()));
    context_ = context.shared_from_this();
    session_ = S3Session::Of(context);
    const std::pair identity(name, SecretSource::IdentityAt(context, path));
    std::unique_lock lock(session_->mutex);
    bucket_ = session_->buckets[identity];
    lock.unlock();
    if (bucket_) {
      bucket_->secrets.RefreshIfDue(context);
      return;
    }
    bucket_ = Guarded(context, [&] { return std::make_shared<Bucket>(context, name, path); });
    lock.lock();
    session_->buckets[identity] = bucket_;
  }

  /// Returns `send(client, io)`. An interrupt of the connection's query ends the wait.
  template <class Send>
  decltype(auto) Run(const Send& send) const {
    const CancelScope scope([this] {
      if (const auto context = context_.lock()) context->BlockingInterruptCheck();
    });
    return Guarded([&] { return send(bucket_->client, session_->io); });
  }

  std::optional<FileEntry> Find() const {
    if (key.empty() || key.ends_with('/')) return std::nullopt;
    return Run([&](S3Client& client, IoContext& io) { return FindObject(client, key, io); });
  }

  std::vector<FileEntry> List(const std::string& prefix) const {
    return Run([&](S3Client& client, IoContext& io) { return ListObjects(client, prefix, "", io); });
  }

  OpenFileInfo InfoOf(const FileEntry& object) const {
    OpenFileInfo info(bucket_->client.Locate(object.path));
    info.extended_info = make_shared_ptr<ExtendedOpenFileInfo>();
    info.extended_info->options = {{"file_size", Value::UBIGINT(object.bytes)},
                                   {"etag", Value(object.tag)},
                                   {"last_modified", Value::TIMESTAMP(TimeOf(object))}};
    return info;
  }

  static timestamp_t TimeOf(const FileEntry& object) {
    return timestamp_t(
        std::chrono::duration_cast<std::chrono::microseconds>(object.modified.time_since_epoch()).count());
  }

  std::string key;

 private:
  weak_ptr<ClientContext> context_;
  shared_ptr<S3Session> session_;
  std::shared_ptr<Bucket> bucket_;
};

struct S3File : FileHandle {
  S3File(FileSystem& files, const std::string& location, const FileOpenFlags& how, Place where)
      : FileHandle(files, location, how), place(std::move(where)) {}
  S3File(const S3File&) = delete;
  S3File& operator=(const S3File&) = delete;

  /// Some of DuckDB's writers never close their files. Those that fail abort them.
  ~S3File() override {
    try {
      if (std::uncaught_exceptions() == 0) Finish();
    } catch (const std::exception&) {
      return;  // A destructor cannot report it.
    }
  }

  void Close() override { Finish(); }

  void Finish() {
    const std::unique_ptr<FileWriter> ending = std::move(upload);
    if (ending) place.Run([&](S3Client&, IoContext&) { ending->Finish(); });
  }

  Place place;
  FileEntry object;
  uint64_t position = 0;
  std::unique_ptr<FileWriter> upload;
};

/// `**` stands for any number of folders, and at the end for any file below.
bool Matches(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] == "**") {
    return pattern.size() == 1 || Matches(pattern.subspan(1), path) || Matches(pattern, path.subspan(1));
  }
  return duckdb::Glob(path[0].data(), path[0].size(), pattern[0].data(), pattern[0].size()) &&
         Matches(pattern.subspan(1), path.subspan(1));
}

class S3Files final : public FileSystem {
 public:
  explicit S3Files(DatabaseInstance& database) : database_(database) {}

  std::string GetName() const override { return "LamellaS3FileSystem"; }
  bool CanHandleFile(const string& path) override {
    return path.starts_with(kScheme) && !database_.ExtensionIsLoaded("httpfs");
  }
  bool CanSeek() override { return true; }
  bool OnDiskFile(FileHandle& /*handle*/) override { return false; }
  string PathSeparator(const string& /*path*/) override { return "/"; }
  FileWriteMode GetWriteMode(FileHandle& /*handle*/) override { return FileWriteMode::SEQUENTIAL; }

  FileType GetFileType(FileHandle& /*handle*/) override { return FileType::FILE_TYPE_REGULAR; }
  int64_t GetFileSize(FileHandle& handle) override { return static_cast<int64_t>(handle.Cast<S3File>().object.bytes); }
  timestamp_t GetLastModifiedTime(FileHandle& handle) override { return Place::TimeOf(handle.Cast<S3File>().object); }
  string GetVersionTag(FileHandle& handle) override { return handle.Cast<S3File>().object.tag; }
  void Seek(FileHandle& handle, idx_t location) override { handle.Cast<S3File>().position = location; }
  idx_t SeekPosition(FileHandle& handle) override { return handle.Cast<S3File>().position; }

  void Read(FileHandle& handle, void* buffer, int64_t size, idx_t location) override {
    const S3File& file = handle.Cast<S3File>();
    const Buffer bytes = file.place.Run([&](S3Client& client, IoContext& io) {
      return ReadObject(client, file.place.key, file.object.tag, location, size, io);
    });
    if (std::cmp_less(bytes.size(), size)) throw IOException("%s is shorter than expected", file.path);
    bytes.view().copy(static_cast<char*>(buffer), bytes.size());
  }

  int64_t Read(FileHandle& handle, void* buffer, int64_t size) override {
    S3File& file = handle.Cast<S3File>();
    const auto count =
        std::min(size, static_cast<int64_t>(file.object.bytes - std::min(file.position, file.object.bytes)));
    Read(handle, buffer, count, file.position);
    file.position += count;
    return count;
  }

  void Write(FileHandle& handle, void* buffer, int64_t size, idx_t location) override {
    S3File& file = handle.Cast<S3File>();
    if (!file.upload || location != file.object.bytes)
      throw IOException("%s can be written only from start to end", file.path);
    // After a failure it stays empty, so that nothing finishes a file with a gap.
    std::unique_ptr<FileWriter> upload = std::move(file.upload);
    file.place.Run(
        [&](S3Client&, IoContext&) { upload->Append({static_cast<const char*>(buffer), static_cast<size_t>(size)}); });
    file.upload = std::move(upload);
    file.position = file.object.bytes += size;
  }

  int64_t Write(FileHandle& handle, void* buffer, int64_t size) override {
    Write(handle, buffer, size, handle.Cast<S3File>().position);
    return size;
  }

  void FileSync(FileHandle& handle) override { handle.Close(); }
  void AbortFileWrite(FileHandle& handle) override { handle.Cast<S3File>().upload.reset(); }

  bool FileExists(const string& path, optional_ptr<FileOpener> opener) override {
    return Place(path, opener).Find().has_value();
  }
  /// A folder is only a prefix of keys.
  bool DirectoryExists(const string& /*path*/, optional_ptr<FileOpener> /*opener*/) override { return true; }
  void CreateDirectory(const string& /*path*/, optional_ptr<FileOpener> /*opener*/) override {}

  void RemoveFile(const string& path, optional_ptr<FileOpener> opener) override {
    const Place place(path, opener);
    place.Run([&](S3Client& client, IoContext& io) { RemoveObject(client, place.key, io); });
  }

  /// It lists the files at every depth.
  bool ListFiles(const string& folder, const std::function<void(const string&, bool)>& found,
                 FileOpener* opener) override {
    const Place place(folder, opener);
    const std::string prefix = place.key.empty() || place.key.ends_with('/') ? place.key : place.key + "/";
    for (const FileEntry& object : place.List(prefix)) found(object.path.substr(prefix.size()), false);
    return true;
  }

  vector<OpenFileInfo> Glob(const string& pattern, FileOpener* opener) override {
    const Place place(pattern, opener);
    vector<OpenFileInfo> files;
    if (!HasGlob(place.key)) {
      if (const std::optional<FileEntry> object = place.Find()) files.push_back(place.InfoOf(*object));
      return files;
    }
    const vector<string> wanted = StringUtil::Split(place.key, '/');
    for (const FileEntry& object : place.List(place.key.substr(0, place.key.find_first_of("*?[\\")))) {
      if (Matches(wanted, StringUtil::Split(object.path, '/'))) files.push_back(place.InfoOf(object));
    }
    return files;
  }

 protected:
  bool SupportsOpenFileExtended() const override { return true; }

  unique_ptr<FileHandle> OpenFileExtended(const OpenFileInfo& info, FileOpenFlags flags,
                                          optional_ptr<FileOpener> opener) override {
    auto file = make_uniq<S3File>(*this, info.path, flags, Place(info.path, opener));
    if (flags.OpenForWriting()) {
      if (flags.OpenForReading() || flags.OpenForAppending()) {
        throw NotImplementedException("%s can be written only from start to end", info.path);
      }
      file->upload =
          file->place.Run([&](S3Client& client, IoContext&) { return StartUpload(client, file->place.key); });
      return file;
    }
    timestamp_t modified(0);
    if (const auto& known = info.extended_info; known && known->TryGetOption("etag", file->object.tag) &&
                                                known->TryGetOption("file_size", file->object.bytes) &&
                                                known->TryGetOption("last_modified", modified)) {
      file->object.modified += std::chrono::microseconds(modified.value);
    } else if (const std::optional<FileEntry> object = file->place.Find()) {
      file->object = *object;
    } else {
      if (flags.ReturnNullIfNotExists()) return nullptr;
      throw IOException("Cannot open file \"%s\": there is no such object", info.path);
    }
    return file;
  }

 private:
  DatabaseInstance& database_;
};

}  // namespace

void RegisterS3Files(ExtensionLoader& loader) {
  DatabaseInstance& database = loader.GetDatabaseInstance();
  database.GetFileSystem().RegisterSubSystem(make_uniq<S3Files>(database));
}

uint64_t TakeS3FileRequests(ClientContext& context) { return S3Session::Of(context)->io.remote_requests.exchange(0); }

}  // namespace lamella::adapter
