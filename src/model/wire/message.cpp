#include "model/wire/message.h"

#include "model/wire/protobuf.h"

namespace crossjack::wire {

// All that a later format is sure to have in common with this one.
struct MessageFormat {
  std::uint32_t number = message_format;
};

template <>
struct Schema<MessageFormat> {
  static void fields(auto& field, auto& format) { field(1, format.number); }
};

template <>
struct Schema<Span> {
  static void fields(auto& field, auto& span) {
    field(1, span.from);
    field(2, span.to);
  }
};

template <>
struct Schema<NodeStatus> {
  static void fields(auto& field, auto& status) {
    field(1, status.cluster);
    field(2, status.nodes);
    field(3, status.boot_id);
    field(4, status.clock_origin);
    field(5, status.interval);
    field(6, status.watched);
    field(7, status.reading);
    field(8, status.warnings);
    field(9, status.version);
  }
};

template <>
struct Schema<Message> {
  static void fields(auto& field, auto& message) {
    field(1, message.format);
    field(2, message.challenge);
    field(3, message.sender);
    field(4, message.sequence);
    field(5, message.sent_at);
    field(6, message.status);
    field(7, message.summaries);
    field(8, message.copies);
  }
};

std::string encode_message(const Message& message) { return to_bytes(message); }

Message decode_message(std::string_view bytes) {
  if (const auto format = from_bytes<MessageFormat>(bytes, "the message").number; format > message_format)
    throw LaterFormat("it is in format {}, which a later release wrote; this one reads format {}", format,
                      message_format);
  return from_bytes<Message>(bytes, "the message");
}

}  // namespace crossjack::wire
