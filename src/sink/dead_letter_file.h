#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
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
  void Open();
  void ReadUnfinished();
  bool WriteNote() const;
  bool TakeUnfinished(std::string_view line);

  std::filesystem::path path_;
  std::filesystem::path note_;
  std::unique_ptr<OutputFile> file_;
  bool unsynced_ = false;
  // Where each stretch begins and ends. The last is this run's, and has no end.
  std::vector<uint64_t> bounds_;
  std::vector<size_t> unfinished_;  // The hashes of their lines, in order.
  std::vector<bool> met_again_;     // For each of those.
};

}  // namespace tiermix
