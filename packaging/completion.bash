# shellcheck shell=bash
# Completion for bash. The options come from the command's own --help, so they cannot drift from it.

# Print a line for each option of a command or its subcommand, such as "-C --class_name=LIST".
_dwarves_options() {
	ARGP_HELP_FMT=opt-doc-col=80,rmargin=999 "$@" --help 2>/dev/null |
		sed -nE 's/^ {2,6}(-([^ ]| [^ ])+).*/\1/p' | tr -d ,
}

# Print the structs that start with $2, in the files on the command line. Only plain names are offered.
_dwarves_types() {
	local word files=()
	for word in "${COMP_WORDS[@]:1}"; do
		word=${word/#\~\//$HOME/}
		[[ -f $word ]] && files+=("$word")
	done
	((${#files[@]})) || return 0
	DEBUGINFOD_URLS='' "$1" --sizes --prefix_filter="$2" -- "${files[@]}" 2>/dev/null |
		sed -nE 's/^([[:alnum:]_]+::)*([[:alnum:]_]+)[<\t].*/\2/p' | grep "^$2"
}

_dwarves() {
	local command=${1/#\~\//$HOME/} word=$2 previous=$3 names=() line name takes=
	local subcommand=()

	if [[ ${command##*/} == pheat ]] && ((COMP_CWORD > 1)); then
		subcommand=("${COMP_WORDS[1]}")
	elif [[ ${command##*/} == pheat && $word != -* ]]; then
		mapfile -t COMPREPLY < <("$command" --help | sed -nE 's/^  ([a-z]+) .*/\1/p' | grep "^$word")
		return 0
	fi

	# bash makes three words of --option=value.
	[[ $word == = ]] && word=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	while read -ra line; do
		for name in "${line[@]}"; do
			[[ ${name%%[[=]*} == "$previous" && ${line[-1]} != *"]" && ${line[-1]} == *=* ]] &&
				takes=${line[-1]#--}
			name=${name%%\[*}
			[[ $name == *=* ]] && name=${name%%=*}=
			[[ $name == "$word"* ]] && names+=("$name")
		done
	done < <(_dwarves_options "$command" "${subcommand[@]}")

	# Where nothing is offered, bash offers files.
	COMPREPLY=()
	if [[ ! $takes && $word == -* ]]; then
		COMPREPLY=("${names[@]}")
		[[ ${#names[@]} == 1 && ${names[0]} == *= ]] && compopt -o nospace
	elif [[ ${command##*/} != pahole || ${word##*,} == *[^[:alnum:]_]* ]]; then
		:
	elif [[ $takes == class_name=* || $takes == *=TYPE ]]; then
		while read -r name; do
			COMPREPLY+=("${word%"${word##*,}"}$name")
		done < <(_dwarves_types "$command" "${word##*,}")
	elif [[ ! $takes && $word && ! $(compgen -f -- "$word") ]]; then
		mapfile -t COMPREPLY < <(_dwarves_types "$command" "$word")
	fi
	return 0
}

complete -o default -F _dwarves @command@
