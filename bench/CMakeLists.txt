add_executable(floor floor.cpp)
target_link_options(floor PRIVATE -static-libstdc++ -static-libgcc)

sources_below(simulate simulate_sources)
add_executable(simulate ${simulate_sources})
target_link_libraries(simulate PRIVATE agent)

add_executable(backtest backtest.cpp)
target_link_libraries(backtest PRIVATE cli)
