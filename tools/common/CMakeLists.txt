hcasim_sources(sources)
add_library(hcasim_common STATIC ${sources})
target_link_libraries(hcasim_common PUBLIC PkgConfig::RapidJson fmt::fmt PRIVATE hcasim_config)
# RapidJSON would assert on every byte of a trace.
target_compile_definitions(hcasim_common PUBLIC $<$<CONFIG:Release>:NDEBUG>)
