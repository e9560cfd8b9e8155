#include "base/codec/compression.h"

#include <zstd.h>

#include <array>
#include <memory>

#include "base/error.h"

namespace crossjack::wire {

std::string compress(std::string_view bytes) {
  return compress_parts(std::array{std::string(bytes)}, Effort::quick);
}

std::string compress_parts(std::span<const std::string> parts, Effort effort) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::size_t size = 0;
  std::size_t room = ZSTD_compressBound(0);
  for (const std::string& part : parts) {
    size += part.size();
    room += ZSTD_compressBound(part.size());
  }
  ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, static_cast<int>(effort));
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), size);
  std::string frame(room, '\0');
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  const auto put = [&](std::string_view part, ZSTD_EndDirective then) {
    ZSTD_inBuffer in{part.data(), part.size(), 0};
    const std::size_t left = ZSTD_compressStream2(context.get(), &out, &in, then);
    if (left != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(left));
  };
  for (const std::string& part : parts)
    if (!part.empty()) put(part, ZSTD_e_flush);
  put("", ZSTD_e_end);
  return frame.substr(0, out.pos);
}

std::string expand(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const auto expected = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (expected > max_expanded_bytes)
    throw Error("compressed data is damaged, or expands to more than 16 MiB");
  std::string bytes(expected, '\0');
  const std::size_t size =
      ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) throw Error("compressed data is damaged: {}", ZSTD_getErrorName(size));
  return bytes;
}

}  // namespace crossjack::wire
