#pragma once

#include <string_view>

#include "base/byte_buffer.h"
#include "model/batch.h"

// How records travel, in the journal and between tasks; docs/storage.md has the bytes. Each Take
// moves `in` past one record, which borrows from it.
namespace tiermix {

// A length, and the bytes.
void PutText(std::string_view text, ByteBuffer& out);
std::string_view TakeText(const char*& in);

void PutTrade(const Trade& trade, ByteBuffer& out);
Trade TakeTrade(const char*& in);

void PutLetter(const Rejected& letter, ByteBuffer& out);
Rejected TakeLetter(const char*& in, bool shared);

// `letter` is the version's provisional dead letter. If it has one and this is null, it is that of
// the last version before it to have one.
void PutVersion(const TradeVersion& version, const Rejected* letter, ByteBuffer& out);
// Appends the version to `chunk`, and its letter.
void TakeVersion(const char*& in, Chunk& chunk);

}  // namespace tiermix
