#include "operators/key_changes.h"

#include <algorithm>
#include <utility>

#include "model/bookmarks.h"
#include "operators/packed_records.h"

namespace tiermix {
namespace {

using Step = TradeVersion::Step;

constexpr std::string_view kAwaitingKeys = "awaiting/";

void Put(const TradeVersion& version, const Chunk& chunk, ByteBuffer& out) {
  PutVersion(version, version.letter ? &chunk.provisional[*version.letter] : nullptr, out);
}

// Appends to `chunk` those of an id's waiting versions that may go on, and returns the rest.
std::string Release(std::string_view waiting, Chunk& chunk) {
  Chunk queue;
  waiting = chunk.arena.Copy(waiting);
  for (const char* in = waiting.begin(); in != waiting.end();) TakeVersion(in, queue);
  std::vector<TradeVersion>& versions = queue.versions;

  const auto release = [&](TradeVersion version) {
    if (version.step != Step::kLend) {
      version.former_id = {};
      version.step = Step::kWhole;
    }
    if (version.letter) {
      chunk.provisional.push_back(queue.provisional[*version.letter]);
      version.letter = chunk.provisional.size() - 1;
    }
    chunk.versions.push_back(version);
  };
  for (; !versions.empty(); versions.erase(versions.begin())) {
    if (versions.front().step == Step::kAwait) {
      const auto loan = std::ranges::find_if(versions, [&](const TradeVersion& version) {
        return version.step == Step::kLoan && version.former_id == versions.front().former_id;
      });
      if (loan == versions.end()) break;
      if (!loan->deleted) release(*loan);
      versions.erase(loan);
    }
    release(versions.front());
  }

  ByteBuffer rest;
  for (const TradeVersion& version : versions) Put(version, queue, rest);
  return std::string(rest.view());
}

bool AnyAwaits(const Batch& batch, const Bookmarks& stored) {
  return AnyBookmark(stored, kAwaitingKeys) || std::ranges::any_of(batch, [](const Chunk& chunk) {
           return std::ranges::count(chunk.versions, Step::kAwait, &TradeVersion::step) > 0;
         });
}

}  // namespace

Bookmarks HoldForLoans(Batch& batch, const Bookmarks& stored) {
  Bookmarks changes;
  if (!AnyAwaits(batch, stored)) return changes;
  std::string key;
  const auto waiting_under_key = [&]() -> std::string_view {
    if (const auto changed = changes.find(key); changed != changes.end()) return changed->second;
    const auto found = stored.find(key);
    return found == stored.end() ? std::string_view() : found->second;
  };
  for (Chunk& chunk : batch) {
    for (const TradeVersion& version : std::exchange(chunk.versions, {})) {
      key.assign(kAwaitingKeys).append(version.id.encoding());
      const std::string_view before = waiting_under_key();
      if (before.empty() && version.step != Step::kAwait) {
        chunk.versions.push_back(version);
        continue;
      }
      ByteBuffer waiting;
      waiting.Append(before);
      Put(version, chunk, waiting);
      changes[key] = version.step == Step::kLoan ? Release(waiting.view(), chunk)
                                                 : std::string(waiting.view());
    }
  }
  return changes;
}

}  // namespace tiermix
