# fish completion for bcode. To use it at once: bcode completion fish | source
function __bcode_complete
    set -l words (commandline -opc)
    set -l partial (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    set -l offers ($program _complete $words "$partial" 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path "$partial"
    end
end
complete -c bcode -c boundedcode -f -a '(__bcode_complete)'
