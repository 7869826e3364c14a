pkg_check_modules(RapidJson REQUIRED IMPORTED_TARGET RapidJSON)

hcasim_sources(sources)
add_library(hcasim_trace STATIC ${sources})
target_link_libraries(hcasim_trace PRIVATE fmt::fmt PkgConfig::RapidJson)
