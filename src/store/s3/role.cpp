#include "store/s3/role.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <sstream>

#include "base/cancel.h"
#include "base/environment.h"
#include "base/mutex.h"
#include "store/s3/signing.h"

namespace lamella {
namespace {

constexpr std::chrono::seconds kCommandTimeout(60);
constexpr size_t kMostOutputBytes = size_t{1} << 20;

struct DefaultCommand {
  Mutex mutex;
  std::string text = "aws configure export-credentials --format env-no-export";
};

/// Never destroyed, because background threads may ask while the process exits.
DefaultCommand& default_command = *std::make_unique<DefaultCommand>().release();

/// A shell command whose output and errors come through one pipe. Unless it has ended, destroying this kills it.
class Child {
 public:
  explicit Child(std::string command) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw IoError("cannot make a pipe for the credential command");
    output_ = ends[0];
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    std::string shell = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 4> arguments = {shell.data(), flag.data(), command.data(), nullptr};
    if (::posix_spawn(&id_, shell.c_str(), &actions, &attributes, arguments.data(), environ) != 0) id_ = 0;
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    ::close(output_);
    if (id_ == 0) return;
    if (!has_ended_) ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  std::string ReadAll() {
    std::string output;
    const auto deadline = std::chrono::steady_clock::now() + kCommandTimeout;
    while (!has_ended_) {
      CancelScope::Current()();
      if (std::chrono::steady_clock::now() > deadline || output.size() > kMostOutputBytes) {
        throw IoError("the credential command did not end");
      }
      pollfd wanted{output_, POLLIN, 0};
      if (::poll(&wanted, 1, Signal::kCancelPoll.count()) <= 0) continue;
      std::array<char, 4096> bytes{};
      const ssize_t count = ::read(output_, bytes.data(), bytes.size());
      if (count > 0) output.append(bytes.data(), count);
      has_ended_ = count == 0;
    }
    return output;
  }

 private:
  int output_ = -1;
  pid_t id_ = 0;
  bool has_ended_ = false;
};

}  // namespace

void SetDefaultCredentialCommand(std::string command) {
  const std::lock_guard lock(default_command.mutex);
  default_command.text = std::move(command);
}

void TakeRoleCredentials(const std::string& reason, bool may_ask_instance, S3Access& access) {
  std::string command = EnvironmentValue("LAMELLA_CREDENTIAL_COMMAND");
  if (const std::lock_guard lock(default_command.mutex); command.empty()) command = default_command.text;
  if (!may_ask_instance) command.insert(0, "export AWS_EC2_METADATA_DISABLED=true\n");
  std::map<std::string, std::string> values;
  std::string complaint;
  std::istringstream output(Child(std::move(command)).ReadAll());
  for (std::string line; std::getline(output, line);) {
    if (const size_t equals = line.find('='); line.starts_with("AWS_") && equals != std::string::npos) {
      values[line.substr(0, equals)] = line.substr(equals + 1);
    } else if (!line.empty()) {
      complaint = line;
    }
  }
  access.key_id = values["AWS_ACCESS_KEY_ID"];
  access.secret = values["AWS_SECRET_ACCESS_KEY"];
  access.session_token = values["AWS_SESSION_TOKEN"];
  access.expires_at = ParseUtcTime(values["AWS_CREDENTIAL_EXPIRATION"].c_str());
  if (!access.key_id.empty() && !access.secret.empty()) return;
  // A command that prints keys in another form must not have them quoted.
  const bool may_quote = output.view().find("SecretAccessKey") == std::string::npos &&
                         output.view().find("SECRET_ACCESS_KEY") == std::string::npos;
  throw IoError(reason + ", but the credential command gave no keys" +
                (may_quote && !complaint.empty() ? ": " + PrintableQuote(complaint) : ""));
}

}  // namespace lamella
