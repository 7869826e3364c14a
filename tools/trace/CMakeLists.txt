hcasim_sources(sources analysis decode explain report)
add_library(hcasim_trace STATIC ${sources})
target_link_libraries(hcasim_trace PUBLIC hcasim_common)
hcasim_embed(hcasim_trace report/style.css report_style.inc)
