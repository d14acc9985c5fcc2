# Makes ${assets_source}, which defines the strings that assets.h declares.
set(assets_directory ${CMAKE_CURRENT_LIST_DIR}/assets)
set(assets_source ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
set(assets_text "#include \"views/web/assets.h\"\n")

# Joins files into one string. Modules become one script, so their top-level names must differ.
function(embed name)
    set(joined "")
    foreach(file ${ARGN})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets_directory}/${file})
        file(READ ${assets_directory}/${file} text)
        string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
        string(REPLACE "\nexport " "\n" text "${text}")
        string(APPEND joined "${text}")
    endforeach()
    string(HEX "${joined}" hex)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    set(assets_text "${assets_text}const char ${name}[] = \"${escaped}\";\n" PARENT_SCOPE)
endfunction()

embed(asset_flame_css theme.css flame.css)
embed(asset_flame_js common.js address.js search.js tip.js flame.js picture.js)
embed(asset_page_css theme.css flame.css page.css)
embed(asset_page_html page.html)
embed(asset_page_js common.js address.js search.js tip.js splitter.js flame.js columns.js table.js
    details.js waits.js rows.js lanes.js timeline.js page.js)

file(WRITE ${assets_source}.new "${assets_text}")
configure_file(${assets_source}.new ${assets_source} COPYONLY)
