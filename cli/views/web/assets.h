// The files in assets/, as assets.cmake joins them.
#pragma once

extern const char asset_flame_css[];
extern const char asset_flame_js[];
extern const char asset_page_css[];
extern const char asset_page_html[];
extern const char asset_page_js[];
