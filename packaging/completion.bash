# bash completion for cyclebound. The program knows the choices; with none, a file is completed.
_cyclebound() {
    local -a words=()
    local i word glued=
    # Bash splits --target=ibex into three words.
    for ((i = 1; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ ${#words[@]} -gt 0 && ($word == = || $glued) ]]; then
            words[${#words[@]} - 1]+=$word
        else
            words+=("${word/#\~\//$HOME/}")
        fi
        [[ $word == = ]] && glued=yes || glued=
    done
    mapfile -t COMPREPLY < <("${COMP_WORDS[0]/#\~\//$HOME/}" --complete "${words[@]}" 2>/dev/null)
    if [[ $COMP_WORDBREAKS == *=* ]]; then
        COMPREPLY=("${COMPREPLY[@]#*=}")
    fi
}
complete -o default -F _cyclebound cyclebound
