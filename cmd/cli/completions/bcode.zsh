#compdef bcode boundedcode
# zsh completion for bcode. To use it at once, after compinit: source <(bcode completion zsh)
_bcode() {
	local offer help
	local -a offers
	${words[1]/#\~\//$HOME/} _complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null | while IFS=$'\t' read -r offer help; do
		offers+=("${offer//:/\\:}${help:+:$help}")
	done
	if (( $#offers )); then
		_describe bcode offers
	else
		_files
	fi
}
if [[ $funcstack[1] == _bcode ]]; then
	_bcode "$@"
else
	compdef _bcode bcode boundedcode
fi
