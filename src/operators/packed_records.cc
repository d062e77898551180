#include "operators/packed_records.h"

#include <fmt/format.h>

#include <utility>

#include "state/held_trade.h"
#include "state/posting.h"

namespace tiermix {
namespace {

// After a version's id comes a byte with its step in the low bits, and these.
enum Flag : uint8_t {
  kStepBits = 3,
  kDeleted = 4,
  kFormer = 8,
  kLetter = 16,
  kSameLetter = 32,
  kSharedLetter = 64
};

}  // namespace

// It has to fit in one message, of the shuffle and of the journal.
void PutLetter(const Rejected& letter, ByteBuffer& out) {
  constexpr size_t kMostBytes = 900'000;
  const std::string_view key = std::string_view(letter.key).substr(0, kMostBytes / 100);
  const std::string_view bytes = std::string_view(letter.bytes).substr(0, kMostBytes);
  const size_t size = letter.key.size() + letter.bytes.size();
  PutText(letter.position, out);
  PutText(letter.reason, out);
  PutText(
      key.size() + bytes.size() == size
          ? letter.message
          : fmt::format("{} Its {} bytes were cut to pass between tasks.", letter.message, size),
      out);
  PutText(key, out);
  PutText(bytes, out);
}

Rejected TakeLetter(const char*& in, bool shared) {
  const auto text = [&] { return std::string(TakeText(in)); };
  return {"trades", text(), text(), text(), text(), text(), /*repeated=*/false, shared};
}

void PutText(std::string_view text, ByteBuffer& out) {
  out.EndAt(
      std::ranges::copy(text, PutVarint(out.Room(kMaxVarintBytes + text.size()), text.size())).out);
}

std::string_view TakeText(const char*& in) {
  const size_t size = TakeVarint(in);
  return {std::exchange(in, in + size), size};
}

void PutTrade(const Trade& trade, ByteBuffer& out) {
  char* end = out.Room(Id::kMaxEncodedBytes + kMaxVarintBytes + kMaxPostingBytes);
  end = PutVarint(trade.seller.Put(end), static_cast<uint64_t>(Number(trade.day)));
  out.EndAt(PutPosting(end, trade));
}

Trade TakeTrade(const char*& in) {
  Trade trade{.seller = Id::Take(in), .day = static_cast<Day>(TakeVarint(in))};
  TakePosting(in, trade);
  return trade;
}

void PutVersion(const TradeVersion& version, const Rejected* letter, ByteBuffer& out) {
  const bool has_former = !version.former_id.null();
  const int letter_flag = !version.letter ? 0 : letter != nullptr ? kLetter : kSameLetter;
  const bool shared = letter != nullptr && letter->shared;
  char* end = version.id.Put(
      out.Room(2 * Id::kMaxEncodedBytes + 1 + kMaxVarintBytes + LatestVersion::kMaxPackedBytes));
  *end++ =
      static_cast<char>(static_cast<int>(version.step) | (version.deleted ? kDeleted : 0) |
                        (has_former ? kFormer : 0) | letter_flag | (shared ? kSharedLetter : 0));
  if (has_former) end = version.former_id.Put(end);
  if (!version.deleted) {
    end = LatestVersion{version.trade, version.failed}.Put(PutVarint(end, version.kept));
  }
  out.EndAt(end);
  if (letter_flag == kLetter) PutLetter(*letter, out);
}

void TakeVersion(const char*& in, Chunk& chunk) {
  TradeVersion& version = chunk.versions.emplace_back();
  version.id = Id::Take(in);
  const auto flags = static_cast<uint8_t>(*in++);
  version.step = static_cast<TradeVersion::Step>(flags & kStepBits);
  version.deleted = (flags & kDeleted) != 0;
  if ((flags & kFormer) != 0) version.former_id = Id::Take(in);
  if (!version.deleted) {
    version.kept = static_cast<TradeVersion::Parts>(TakeVarint(in));
    const LatestVersion latest = LatestVersion::Take(in);
    version.trade = latest.trade;
    version.failed = latest.failed;
  }
  if ((flags & kLetter) != 0) {
    chunk.provisional.push_back(TakeLetter(in, (flags & kSharedLetter) != 0));
  }
  if ((flags & (kLetter | kSameLetter)) != 0) version.letter = chunk.provisional.size() - 1;
}

}  // namespace tiermix
