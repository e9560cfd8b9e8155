#include "base/codec/gzip.h"

#include <zlib.h>

#include <array>

#include "base/error.h"

namespace crossjack {
namespace {

constexpr int gzip_window = MAX_WBITS + 16;

z_stream stream_over(std::string_view bytes) {
  return {.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
          .avail_in = static_cast<uInt>(bytes.size())};
}

}  // namespace

std::string gzip(std::string_view bytes, Packing packing) {
  z_stream stream = stream_over(bytes);
  if (deflateInit2(&stream, static_cast<int>(packing), Z_DEFLATED, gzip_window, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string gunzip(std::string_view packed, std::size_t limit_mib) {
  z_stream stream = stream_over(packed);
  std::string bytes;
  std::array<char, 16384> chunk;
  int result = inflateInit2(&stream, gzip_window);
  while (result == Z_OK && bytes.size() <= limit_mib << 20) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    result = inflate(&stream, Z_FINISH);
    if (result == Z_BUF_ERROR && stream.avail_out == 0) result = Z_OK;
    bytes.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  if (bytes.size() > limit_mib << 20) throw Error("it unpacks to more than {} MiB", limit_mib);
  if (result != Z_STREAM_END) throw Error("it is damaged or cut short");
  return bytes;
}

}  // namespace crossjack
