#include "output/html/assets/assets.h"

// Each file has a section of its own, so that the linker leaves out those that a program does not use.
#define CROSSJACK_EMBED(name, file)                                   \
  asm(".pushsection .rodata.asset_" #name                             \
      ", \"a\"\n"                                                     \
      "asset_" #name ": .incbin \"" CROSSJACK_ASSETS "/" file         \
      "\"\n"                                                          \
      ".byte 0\n"                                                     \
      ".popsection");                                                 \
  extern "C" [[gnu::visibility("hidden")]] const char asset_##name[]; \
  std::string_view crossjack::assets::name() { return asset_##name; }

CROSSJACK_EMBED(portal_page, "index.html")
CROSSJACK_EMBED(script, "app.js")
CROSSJACK_EMBED(styles, "app.css")
CROSSJACK_EMBED(icon, "icon.svg")
CROSSJACK_EMBED(job_page, "job.html")
