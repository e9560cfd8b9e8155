#include "wire/compression.h"

#include <zstd.h>

#include <memory>

#include "model/error.h"

namespace crossjack::wire {

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  return frame.substr(0, size);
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
