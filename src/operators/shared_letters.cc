#include "operators/shared_letters.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tiermix {
namespace {

constexpr std::string_view kSentKeys = "lettered/";
// Longer than the shuffle keeps a version and then its letter.
constexpr int32_t kPeriodDays = 30;

std::string SentKeys(int32_t period) { return fmt::format("{}{:06}/", kSentKeys, period); }

// A file's name may come again with other records. A long one's bytes are cut between tasks.
std::string NameOfEvent(const Rejected& letter) {
  constexpr size_t kMostBytes = 65'536;
  const std::string_view start = std::string_view(letter.bytes).substr(0, kMostBytes);
  return fmt::format("{} {:x}", letter.position, XXH3_64bits(start.data(), start.size()));
}

// A shared letter with nothing in it: no task is to send it.
Rejected Muted() { return {.shared = true}; }
bool IsMuted(const Rejected& letter) { return letter.shared && letter.position.empty(); }

// An event that is rejected for another of its rows has its letter already.
void MuteIfRejected(Rejected& letter, std::vector<Rejected>& rejected) {
  const auto same = std::ranges::find_if(rejected, [&](const Rejected& other) {
    return other.position == letter.position && other.bytes == letter.bytes;
  });
  if (same == rejected.end()) return;
  same->message += " A row that leaves a column out was applied only if an earlier one was held.";
  letter = Muted();
}

}  // namespace

void MarkSharedLetters(Batch& batch, Share share) {
  if (share.whole()) return;
  for (Chunk& chunk : batch) {
    if (chunk.relayed || chunk.provisional.empty()) continue;
    std::optional<uint32_t> last;
    for (const TradeVersion& version : chunk.versions) {
      if (!version.letter) continue;
      Rejected& letter = chunk.provisional[*version.letter];
      if (version.letter == last) {
        letter.shared = true;
      } else {
        MuteIfRejected(letter, chunk.rejected);
      }
      last = version.letter;
    }
  }
}

Bookmarks SendSharedLettersOnce(Batch& batch, Exchange& exchange, const Bookmarks& stored,
                                Day today) {
  if (exchange.share().whole()) return {};
  const int32_t period = Number(today) / kPeriodDays;
  const bool leads = exchange.share().leads();
  Bookmarks changes;
  const auto is_first = [&](const Rejected& letter) {
    const std::string event = NameOfEvent(letter);
    const std::string key = SentKeys(period) + event;
    return !stored.contains(SentKeys(period - 1) + event) && !stored.contains(key) &&
           changes.emplace(key, "1").second;
  };
  for (Chunk& chunk : batch) {
    for (Rejected& letter : chunk.rejected) {
      if (!letter.shared || IsMuted(letter)) continue;
      if (!leads) exchange.SendLetter(letter);
      if (!leads || !is_first(letter)) letter = Muted();
    }
    std::erase_if(chunk.rejected, IsMuted);
  }

  const auto recent = stored.lower_bound(SentKeys(period - 1));
  for (auto old = stored.lower_bound(std::string(kSentKeys)); old != recent; ++old) {
    changes[old->first] = "";
  }
  return changes;
}

}  // namespace tiermix
