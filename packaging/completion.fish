# fish completion for cyclebound. The program knows the choices; with none, a file is completed.
function __cyclebound_choices
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    command -q $words[1]; or return 1
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match -r '.+'
end
complete -c cyclebound -f -n '__cyclebound_choices >/dev/null' -a '(__cyclebound_choices)'
