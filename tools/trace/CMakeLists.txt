pkg_check_modules(Deflate REQUIRED IMPORTED_TARGET libdeflate)
find_path(Protozero_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)

hcasim_sources(sources analysis decode decode/mlx4 decode/mlx5 explain perfetto report)
add_library(hcasim_trace STATIC ${sources})
target_include_directories(hcasim_trace SYSTEM PRIVATE ${Protozero_INCLUDE_DIR})
target_link_libraries(hcasim_trace PUBLIC hcasim_common PRIVATE hcasim_model PkgConfig::Deflate Threads::Threads)
hcasim_embed(hcasim_trace report/style.css report_style.inc)
