# Completion for fish. 'ftrace-c complete' does the work.
function __ftrace_c_candidates
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    $words[1] complete -- $words[2..-1] "$typed" 2>/dev/null | string match -e ''
    or __fish_complete_path "$typed"
end

complete -c ftrace-c -f -a '(__ftrace_c_candidates)'
