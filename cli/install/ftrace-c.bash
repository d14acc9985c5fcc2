# shellcheck shell=bash
# Completion for bash. 'ftrace-c complete' does the work.
_ftrace_c() {
    local words tail candidate
    # Bash breaks words at '=' and ':' too, so the line is split here, and only the tail is replaced.
    # shellcheck disable=SC2162 # A backslash quotes, as on the command line.
    read -a words <<<"${COMP_LINE:0:COMP_POINT}."
    words[-1]=${words[-1]%.}
    # shellcheck disable=SC2162
    read tail <<<"$2."
    local kept=$((${#words[-1]} - ${#tail} + 1))
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        printf -v candidate %q "${candidate:kept>0 ? kept : 0}"
        COMPREPLY+=("$candidate")
    done < <("$1" complete -- "${words[@]:1}" 2>/dev/null)
}
complete -o bashdefault -o default -F _ftrace_c ftrace-c
