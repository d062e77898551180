#include "schema/frame.h"

namespace tiermix::schema {

// The indexes are a count and a path, all zigzag. An empty path stands for the first message.
const Type* TakeFrame(const Schema& schema, std::string_view& record) {
  record.remove_prefix(kFrameBytes);
  const Type* type = schema.roots.front();
  if (schema.language != Language::kProtobuf) return type;
  uint64_t count = 0;
  const char* in = ReadVarint(record.begin(), record.end(), count);
  const std::vector<const Type*>* choices = &schema.roots;
  for (count = Unzigzag(count); count > 0 && in != nullptr; --count) {
    uint64_t index = 0;
    in = ReadVarint(in, record.end(), index);
    if (Unzigzag(index) >= choices->size()) return nullptr;
    type = (*choices)[Unzigzag(index)];
    if (type == nullptr) return nullptr;
    choices = &type->nested;
  }
  if (in == nullptr) return nullptr;
  record = {in, record.end()};
  return type;
}

}  // namespace tiermix::schema
