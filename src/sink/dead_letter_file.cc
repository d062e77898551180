#include "sink/dead_letter_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <utility>

#include "base/files.h"
#include "sink/dead_letter.h"
#include "sink/output_file.h"

namespace tiermix {
namespace {

// As a run that was killed, or ran out of disk, may leave it.
bool EndsInsideLine(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  std::ifstream file(path);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

}  // namespace

DeadLetterFile::DeadLetterFile(std::filesystem::path path, std::string_view writer)
    : path_(std::move(path)),
      note_(path_.parent_path() /
            fmt::format(".{}.{}.unfinished", path_.filename().string(), writer)) {
  // Or the run would end at its first bad record, perhaps hours in.
  std::error_code absent;
  if (std::filesystem::is_directory(path_, absent)) FailToWrite(path_, EISDIR);
  if (path_.has_parent_path() && !std::filesystem::is_directory(path_.parent_path(), absent)) {
    FailToWrite(path_, ENOENT);
  }
}

DeadLetterFile::~DeadLetterFile() = default;

void DeadLetterFile::Append(std::span<const Rejected> letters) {
  std::string lines;
  for (const Rejected& letter : letters) {
    if (letter.repeated) continue;
    if (!file_) Open();
    const std::string line = EncodeDeadLetter(letter);
    if (!TakeUnfinished(line)) lines.append(line).push_back('\n');
    unsynced_ = true;  // The run that wrote it may not have got so far.
  }
  if (!lines.empty()) file_->Write(lines);
}

void DeadLetterFile::Open() {
  file_ = std::make_unique<OutputFile>(path_, O_WRONLY | O_CREAT | O_APPEND,
                                       path_.empty() ? "-" : path_);
  if (path_.empty()) return;
  SyncFolderOf(path_);
  // What went to a stream cannot be read back, even if a file is behind it.
  if (!std::filesystem::is_regular_file(path_) || path_.string().starts_with("/dev/std")) return;
  if (EndsInsideLine(path_)) file_->Write("\n");

  own_begin_ = std::filesystem::file_size(path_);
  ReadNote(*own_begin_);
  // Where no note can be kept, any line may be an unfinished run's.
  if (!WriteNote()) stretches_ = {{0, *own_begin_}};
  ReadUnfinished();
}

// It lists where each stretch begins and ends. The last run's has no end if that did not finish.
void DeadLetterFile::ReadNote(uint64_t file_size) {
  std::ifstream note(note_);
  for (Stretch stretch; note >> stretch.begin; stretches_.push_back(stretch)) {
    if (!(note >> stretch.end)) stretch.end = std::max(stretch.begin, file_size);
  }
  const bool rotated = !stretches_.empty() && stretches_.back().end > file_size;
  if (rotated) stretches_ = {{0, file_size}};
}

void DeadLetterFile::ReadUnfinished() {
  std::ifstream file(path_);
  std::string line;
  for (const auto [begin, end] : stretches_) {
    file.clear();
    file.seekg(static_cast<std::streamoff>(begin));
    for (uint64_t at = begin; at < end && std::getline(file, line); at += line.size() + 1) {
      if (line.ends_with('}')) unfinished_.push_back(std::hash<std::string_view>()(line));
    }
  }
  std::ranges::sort(unfinished_);
  met_again_.resize(unfinished_.size());
}

bool DeadLetterFile::WriteNote() const {
  std::string note;
  for (const auto [begin, end] : stretches_) note += fmt::format("{} {}\n", begin, end);
  if (own_begin_) note += fmt::format("{}\n", *own_begin_);
  try {
    WriteDurably(note_, note);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Each line stands for one letter, since a file that is given twice has two alike.
bool DeadLetterFile::TakeUnfinished(std::string_view line) {
  const size_t hash = std::hash<std::string_view>()(line);
  auto i = static_cast<size_t>(std::ranges::lower_bound(unfinished_, hash) - unfinished_.begin());
  for (; i < unfinished_.size() && unfinished_[i] == hash; ++i) {
    if (met_again_[i]) continue;
    met_again_[i] = true;
    return true;
  }
  return false;
}

// Letters that did not come again may yet, if this run had other input or stopped early.
void DeadLetterFile::Finish() {
  if (!std::exchange(own_begin_, std::nullopt)) return;
  if (std::find(met_again_.begin(), met_again_.end(), false) != met_again_.end()) {
    WriteNote();
  } else if (std::error_code absent; std::filesystem::remove(note_, absent)) {
    SyncFolderOf(note_);
  }
}

void DeadLetterFile::Sync() {
  if (std::exchange(unsynced_, false)) file_->Sync();
}

}  // namespace tiermix
