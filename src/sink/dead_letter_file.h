#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/batch.h"

namespace tiermix {

class OutputFile;

// Appends dead letters to a file as JSON lines. The file is made when the first one comes. Calls
// throw Failure if they cannot write. Not thread-safe.
//
// A run that fails has written letters for records that the next will read again. So a hidden note
// beside the file says which stretches of it come from runs that did not finish, and a letter that
// is found there is not written again.
class DeadLetterFile {
 public:
  // An empty path is stdout. Each `writer` has its own note. Throws Failure if the path is a
  // folder, or its folder is missing.
  explicit DeadLetterFile(std::filesystem::path path, std::string_view writer = "tiermix");
  ~DeadLetterFile();

  // Leaves out those that are `repeated`, and those that an unfinished run wrote.
  void Append(std::span<const Rejected> letters);

  // Makes what has been appended survive a power loss. Free if there is nothing new.
  void Sync();

  // The last call, once no record of this run can be read again.
  void Finish();

 private:
  struct Stretch {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  void Open();
  void ReadNote(uint64_t file_size);
  void ReadUnfinished();
  bool WriteNote() const;
  bool TakeUnfinished(std::string_view line);

  std::filesystem::path path_;
  std::filesystem::path note_;
  std::unique_ptr<OutputFile> file_;
  bool unsynced_ = false;
  std::optional<uint64_t> own_begin_;  // Where this run began to write, until it finishes.
  std::vector<Stretch> stretches_;     // Those of unfinished runs.
  std::vector<size_t> unfinished_;     // The hashes of their lines, in order.
  std::vector<bool> met_again_;        // For each of those.
};

}  // namespace tiermix
