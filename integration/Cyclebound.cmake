# cyclebound_estimate(<executable> OPTIONS <option>... [BASELINE <file>] [THRESHOLDS <limit>...])
#
# Estimates the executable whenever it is built, saves that as <executable>.costs.json in the
# current binary folder, and compares it with the baseline, an earlier such file. OPTIONS holds the
# target, and any --param and --budget. The build fails past a budget or a threshold.

find_program(CYCLEBOUND cyclebound REQUIRED)

function(cyclebound_estimate executable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASELINE" "OPTIONS;THRESHOLDS")
  set(costs "${CMAKE_CURRENT_BINARY_DIR}/${executable}.costs.json")
  set(comparison)
  if(arg_BASELINE)
    get_filename_component(arg_BASELINE "${arg_BASELINE}" ABSOLUTE)
    list(TRANSFORM arg_THRESHOLDS PREPEND "--threshold=")
    set(comparison COMMAND "${CYCLEBOUND}" diff "${arg_BASELINE}" "${costs}.new" ${arg_THRESHOLDS})
  endif()
  # The result gets its name last, so that a check that failed runs again.
  add_custom_command(
    OUTPUT "${costs}"
    COMMAND "${CYCLEBOUND}" estimate "$<TARGET_FILE:${executable}>" ${arg_OPTIONS}
            --format json --output "${costs}.new"
    ${comparison}
    COMMAND "${CMAKE_COMMAND}" -E rename "${costs}.new" "${costs}"
    DEPENDS ${executable} ${arg_BASELINE}
    VERBATIM)
  add_custom_target(${executable}_costs ALL DEPENDS "${costs}")
endfunction()
