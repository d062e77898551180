#include "engine/lookup.h"

#include "base/errors.h"
#include "ingest/text.h"

namespace tiermix {

Id ParseId(std::string_view text, Arena& arena) {
  text = ingest::Trim(text);
  if (text.empty() || text.size() > Id::kMaxTextBytes) {
    throw UsageError("An id has 1 to {} bytes, and one given has {}.", Id::kMaxTextBytes,
                     text.size());
  }
  if (!ingest::IsUtf8(text)) throw UsageError("The id {} is not UTF-8.", ingest::Quoted(text));
  return Id::FromText(text, arena);
}

Lookup::Lookup(Kind asked, std::span<const std::string> texts) : kind(asked), totals(texts.size()) {
  for (const std::string& text : texts) {
    unanswered.push_back(ids.size());
    ids.push_back(ParseId(text, arena_));
  }
}

Lookup::Lookup(const Lookup& whole, Share share) : kind(whole.kind) {
  for (const Id& id : whole.ids) {
    if (kind != Kind::kSeller && !share.Has(id)) continue;
    unanswered.push_back(ids.size());
    ids.push_back(id.KeptIn(arena_));
  }
  totals.resize(ids.size());
}

void Lookup::TakeAnswer(Lookup& part, Share share) {
  if (part.seller && seller) seller->Add(*part.seller);
  if (!seller) seller = std::move(part.seller);
  for (size_t i = 0, next = 0; i < ids.size(); ++i) {
    if (share.Has(ids[i])) totals[i] = std::move(part.totals[next++]);
  }
  contributions = std::move(part.contributions);
  complete = part.complete;
}

void Lookup::End(Outcome outcome) {
  Outcome expected = Outcome::kPending;
  outcome_.compare_exchange_strong(expected, outcome);
}

}  // namespace tiermix
