pkg_check_modules(RapidJson REQUIRED IMPORTED_TARGET RapidJSON)

# The report's style sheet is compiled in, so that hcasim needs no data files.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/style.css)
file(READ report/style.css style)
file(CONFIGURE OUTPUT report_style.inc CONTENT "R\"css(@style@)css\"" @ONLY)

hcasim_sources(sources)
add_library(hcasim_trace STATIC ${sources})
target_link_libraries(hcasim_trace PRIVATE fmt::fmt PkgConfig::RapidJson)
target_include_directories(hcasim_trace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
