#include "operators/provisional.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace tiermix {

void RejectProvisional(std::vector<LetterPlace> places, Batch& batch) {
  if (places.empty()) return;
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());

  // A change event that is rejected already, for another of its rows, keeps to that one letter.
  std::map<std::pair<std::string_view, std::string_view>, Rejected*> rejected;
  for (Chunk& chunk : batch) {
    if (chunk.relayed) continue;
    for (Rejected& letter : chunk.rejected) rejected[{letter.position, letter.bytes}] = &letter;
  }
  std::vector<LetterPlace> unsent;
  for (const LetterPlace place : places) {
    const Rejected& letter = batch[place.chunk].provisional[place.letter];
    if (const auto same = rejected.find({letter.position, letter.bytes}); same != rejected.end()) {
      same->second->message += " Not all of them, though. " + letter.message;
    } else {
      unsent.push_back(place);
    }
  }
  for (const auto [chunk, letter] : unsent) {
    batch[chunk].rejected.push_back(std::move(batch[chunk].provisional[letter]));
  }
}

}  // namespace tiermix
