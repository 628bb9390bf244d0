# bash completion for bcode. To use it at once: source <(bcode completion bash)
_bcode() {
	local word offer words=()
	# bash makes a word of the = in --flag=value.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $word == = ]] && words+=("")
	COMPREPLY=()
	while IFS=$'\t' read -r offer _; do
		[[ $offer == *[![:alnum:]_./,-]* ]] && printf -v offer %q "$offer"
		COMPREPLY+=("$offer")
	done < <("${1/#\~\//$HOME/}" _complete "${words[@]}" 2>/dev/null)
}
complete -o default -F _bcode bcode boundedcode
