# `fuzz TARGET SEED ROUNDS`. CI runs each target briefly, and scripts/fuzz for longer under the sanitizers.
hcasim_sources(sources)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE hcasim_host)

add_test(NAME Fuzz.WqeParser COMMAND fuzz wqe 1 200000)
add_test(NAME Fuzz.Mlx5WqeParser COMMAND fuzz mlx5-wqe 1 200000)
add_test(NAME Fuzz.PacketParser COMMAND fuzz packet 1 200000)
add_test(NAME Fuzz.CommandChannel COMMAND fuzz command 1 100)
