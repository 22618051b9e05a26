#compdef cyclebound
# The program knows the choices; with none, a file is completed.
local -a choices
choices=(${(f)"$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
if (( $#choices )); then
    compadd -a choices
else
    compset -P '--*='
    _files
fi
