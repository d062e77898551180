#include "schema/protobuf_schema.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <map>
#include <set>

#include "schema/well_known.h"
#include "tiermix/events.pb.h"

namespace tiermix::schema {
namespace {

namespace pb = google::protobuf;

// Keeps the first error, from the parser or from the pool.
class FirstError : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  explicit FirstError(std::string file = "") : file_(std::move(file)) {}

  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    Keep(fmt::format("{}:{}", file_, line + 1), message);
  }
  void AddError(const std::string& file, const std::string& /*element*/,
                const pb::Message* /*descriptor*/, ErrorLocation /*location*/,
                const std::string& message) override {
    Keep(file, message);
  }

  [[noreturn]] void Throw() const { throw Unusable("{}", absl::CHexEscape(error_)); }

 private:
  void Keep(const std::string& place, std::string_view message) {
    if (message.ends_with('.')) message.remove_suffix(1);
    if (error_.empty()) error_ = fmt::format("{}: {}", place, message);
    std::ranges::replace(error_, '"', '`');
  }

  std::string file_;
  std::string error_;
};

// The parser recurses without a limit, and takes an edition for a slip of the hand.
void CheckParsable(const Source& source) {
  pb::io::ArrayInputStream stream(source.text.data(), static_cast<int>(source.text.size()));
  FirstError ignored;
  pb::io::Tokenizer tokens(&stream, &ignored);
  for (int depth = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (depth == 0 && tokens.previous().text == "edition" && token == "=") {
      throw Unusable("it is written in an edition of Protobuf, and not in proto2 or proto3");
    }
    if (token == "}" || token == ">") depth = std::max(depth - 1, 0);
    if ((token == "{" || token == "<") && ++depth > kMaxNesting) {
      throw Unusable("it is nested over {} deep", kMaxNesting);
    }
  }
}

pb::FileDescriptorProto ParseFile(const Source& source) {
  const pb::LogSilencer silence;
  pb::FileDescriptorProto file;
  std::string bytes;
  if (!absl::Base64Unescape(source.text, &bytes) || !file.ParseFromString(bytes)) {
    CheckParsable(source);
    pb::io::ArrayInputStream stream(source.text.data(), static_cast<int>(source.text.size()));
    FirstError error(source.name);
    pb::io::Tokenizer tokens(&stream, &error);
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&error);
    file.Clear();
    if (!parser.Parse(&tokens, &file)) error.Throw();
  }
  file.set_name(source.name);
  return file;
}

// As the field's value would be spelled in JSON, less any quotes.
std::string DefaultText(const pb::FieldDescriptor& field) {
  if (!field.has_default_value()) return "";
  if (field.cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING) return field.default_value_string();
  pb::FieldDescriptorProto declared;
  field.CopyTo(&declared);
  return declared.default_value();
}

// Turns descriptors into types. It keeps a list of work, since messages may chain without end.
class Translator {
 public:
  explicit Translator(Schema& schema) : schema_(schema) {}

  // The parser leaves an option that is written out uninterpreted, so only an implied one is set.
  void NoteImpliedEntries(const pb::RepeatedPtrField<pb::DescriptorProto>& messages,
                          const std::string& scope) {
    for (const pb::DescriptorProto& message : messages) {
      const std::string name = scope.empty() ? message.name() : scope + "." + message.name();
      if (message.options().map_entry()) implied_.insert(name);
      NoteImpliedEntries(message.nested_type(), name);
    }
  }

  // Those of a main file are the schema's roots. Any may be asked for by name.
  void AddMessages(const pb::FileDescriptor& file, bool is_main) {
    for (int i = 0; i < file.message_type_count(); ++i) {
      const Type* type = MessageType(*file.message_type(i));
      if (is_main) schema_.roots.push_back(type);
    }
    while (!unfilled_.empty()) {
      const pb::Descriptor* message = unfilled_.back();
      unfilled_.pop_back();
      Fill(*message, *named_.at(message->full_name()));
    }
  }

 private:
  Type& Add(Type type) { return schema_.types.emplace_back(std::move(type)); }

  const Type* MessageType(const pb::Descriptor& message) {
    Type*& type = named_[message.full_name()];
    if (type != nullptr) return type;
    type = &Add({.wire = Wire::kRecord, .name = message.full_name()});
    if (DefineIfWellKnown(*type, schema_)) return type;
    if (IsMissing(*message.file())) {
      *type = {Wire::kOpaque, Meaning::kUndefined, message.full_name()};
    } else {
      unfilled_.push_back(&message);
    }
    return type;
  }

  const Type* EnumType(const pb::EnumDescriptor& values) {
    Type*& type = named_[values.full_name()];
    if (type != nullptr) return type;
    if (IsMissing(*values.file())) {
      return type = &Add({Wire::kOpaque, Meaning::kUndefined, values.full_name()});
    }
    type = &Add({Wire::kVarint, Meaning::kEnum, values.full_name()});
    for (int i = 0; i < values.value_count(); ++i) {
      // Of several names for a number, the first stands.
      const int number = values.value(i)->number();
      type->symbols.push_back({number, values.FindValueByNumber(number)->name()});
    }
    std::ranges::sort(type->symbols, {}, &Symbol::number);
    return type;
  }

  static bool IsMissing(const pb::FileDescriptor& file) { return file.is_placeholder(); }

  const Type* FieldType(const pb::FieldDescriptor& field) {
    if (field.is_repeated() || field.type() == pb::FieldDescriptor::TYPE_GROUP) {
      return &Add({.wire = Wire::kOpaque, .name = field.is_repeated() ? "repeated" : "group"});
    }
    if (field.message_type() != nullptr) return MessageType(*field.message_type());
    if (field.enum_type() != nullptr) return EnumType(*field.enum_type());
    return &Add(ScalarType(field.type()));
  }

  // Each `map<>` implies a nested message, which nobody sends. Confluent's Go and Python clients
  // count it in a record's frame and its Java client does not, so an index may fit two messages.
  std::vector<const Type*> NestedByIndex(const pb::Descriptor& message) {
    std::vector<const Type*> by_index;
    size_t declared = 0;
    for (int i = 0; i < message.nested_type_count(); ++i) {
      by_index.push_back(nullptr);
      if (implied_.contains(message.nested_type(i)->full_name())) continue;
      const Type* type = by_index.back() = MessageType(*message.nested_type(i));
      const Type*& as_java_counts = by_index[declared++];
      as_java_counts = as_java_counts == nullptr || as_java_counts == type ? type : nullptr;
    }
    return by_index;
  }

  void Fill(const pb::Descriptor& message, Type& type) {
    type.nested = NestedByIndex(message);
    for (int i = 0; i < message.field_count(); ++i) {
      const pb::FieldDescriptor& field = *message.field(i);
      const pb::OneofDescriptor* oneof = field.real_containing_oneof();
      Member member{.name = field.name(),
                    .type = FieldType(field),
                    .number = static_cast<uint32_t>(field.number()),
                    .oneof = oneof != nullptr ? oneof->index() : -1,
                    .zero_if_unset = !field.has_presence() && !field.is_repeated(),
                    .default_text = DefaultText(field)};
      if (oneof != nullptr) member.aliases.push_back(oneof->name());
      type.members.push_back(std::move(member));
    }
    AnnotateIfOwn(type, schema_);
  }

  Schema& schema_;
  std::map<std::string, Type*> named_;
  std::set<std::string> implied_;
  std::vector<const pb::Descriptor*> unfilled_;
};

std::shared_ptr<const Schema> Link(const pb::FileDescriptorSet& set,
                                   const std::set<std::string>& main_files) {
  const pb::LogSilencer silence;
  pb::SimpleDescriptorDatabase files;
  for (const pb::FileDescriptorProto& file : set.file()) files.Add(file);
  FirstError error;
  pb::DescriptorPool pool(&files, &error);
  pool.AllowUnknownDependencies();
  auto schema = std::make_shared<Schema>(Language::kProtobuf);
  Translator translator(*schema);
  for (const pb::FileDescriptorProto& declared : set.file()) {
    translator.NoteImpliedEntries(declared.message_type(), declared.package());
  }
  for (const pb::FileDescriptorProto& declared : set.file()) {
    const pb::FileDescriptor* file = pool.FindFileByName(declared.name());
    const bool is_main = main_files.contains(declared.name());
    if (file != nullptr) translator.AddMessages(*file, is_main);
    if (file == nullptr && is_main) error.Throw();
  }
  if (schema->roots.empty()) throw Unusable("it declares no message");
  return schema;
}

}  // namespace

std::shared_ptr<const Schema> ParseProtobuf(std::span<const Source> sources) {
  pb::FileDescriptorSet set;
  for (const Source& source : sources) *set.add_file() = ParseFile(source);
  return Link(set, {sources.back().name});
}

std::vector<std::string> ImportsOf(const Source& source) {
  const pb::FileDescriptorProto file = ParseFile(source);
  return {file.dependency().begin(), file.dependency().end()};
}

std::shared_ptr<const Schema> ParseDescriptorSet(std::string_view bytes) {
  const pb::LogSilencer silence;
  pb::FileDescriptorSet set;
  if (!set.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Unusable("it is not a descriptor set, and its name does not end in .proto or .avsc");
  }
  if (std::cmp_greater(set.file_size(), kMaxSchemaFiles)) {
    throw Unusable("it has over {} files, the limit", kMaxSchemaFiles);
  }
  std::set<std::string> imported;
  for (const auto& file : set.file()) {
    if (file.message_type_size() == 0) continue;  // Such as a service's.
    imported.insert(file.dependency().begin(), file.dependency().end());
  }
  std::set<std::string> main_files;
  for (const auto& file : set.file()) {
    if (!imported.contains(file.name())) main_files.insert(file.name());
  }
  return Link(set, main_files);
}

std::shared_ptr<const Schema> OwnEvents() {
  auto schema = std::make_shared<Schema>(Language::kProtobuf);
  Translator(*schema).AddMessages(*proto::Trade::descriptor()->file(), true);
  return schema;
}

}  // namespace tiermix::schema
