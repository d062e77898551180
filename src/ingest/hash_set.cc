#include "ingest/hash_set.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/errors.h"
#include "base/temp_folder.h"

namespace tiermix::ingest {
namespace {

constexpr size_t kFirstSlots = 4096;
constexpr size_t kMaxBytesInMemory = size_t{16} << 20;

uint64_t NonZero(uint64_t hash) { return std::max<uint64_t>(hash, 1); }

// The mapping outlasts the file's name, so not even a kill leaves anything behind.
void* MapFile(size_t bytes) {
  const TempFolder folder;
  const int file = open((folder.path() / "ids").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  // With its blocks taken now, a full disk is an error here and not a signal later.
  int error = file < 0 ? errno : posix_fallocate(file, 0, static_cast<off_t>(bytes));
  void* start = MAP_FAILED;
  if (error == 0) start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (error == 0 && start == MAP_FAILED) error = errno;
  if (file >= 0) close(file);
  if (error == 0) return start;
  throw Failure("Cannot keep {} MiB of trade ids in {}: {}. Free some space there, or set TMPDIR.",
                bytes >> 20, folder.path().parent_path().native(),
                std::generic_category().message(error));
}

std::span<uint64_t> MapZeros(size_t slots) {
  const size_t bytes = slots * sizeof(uint64_t);
  void* start = MAP_FAILED;
  if (bytes <= kMaxBytesInMemory) {
    start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  return {static_cast<uint64_t*>(start == MAP_FAILED ? MapFile(bytes) : start), slots};
}

void Unmap(std::span<uint64_t> slots) {
  if (!slots.empty()) munmap(slots.data(), slots.size_bytes());
}

}  // namespace

HashSet::~HashSet() { Unmap(slots_); }

void HashSet::Insert(uint64_t hash) {
  if (size_ >= slots_.size() / 4 * 3) Grow();
  size_ += std::exchange(SlotFor(hash), NonZero(hash)) == 0 ? 1 : 0;
}

// By the hash's top bits, so that growing passes over both tables in order.
uint64_t& HashSet::SlotFor(uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t at = hash >> std::countl_zero(mask);
  while (slots_[at] != 0 && slots_[at] != NonZero(hash)) at = (at + 1) & mask;
  return slots_[at];
}

void HashSet::Grow() {
  const auto old = std::exchange(slots_, MapZeros(std::max(kFirstSlots, 2 * slots_.size())));
  for (const uint64_t hash : old) {
    if (hash != 0) SlotFor(hash) = hash;
  }
  Unmap(old);
}

}  // namespace tiermix::ingest
