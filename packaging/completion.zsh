#compdef @command_words@
# Completion for zsh. The options come from the command's own --help, so they cannot drift from it.

# The structs in the files on the command line. Only plain names are offered.
_dwarves_types() {
	local -a expl names files=(${^${${(Q)words[2,-1]}/#\~\//$HOME/}}(N-.))
	[[ $service == pahole ]] && (($#files)) || return 1
	names=(${(f)"$(DEBUGINFOD_URLS= $program --sizes -- $files 2>/dev/null)"})
	names=(${${names%%[<$'\t']*}##*::})
	_wanted types expl type compadd "$@" - ${(M)names:#[[:alnum:]_]##}
}

_dwarves_operand() {
	_files "$@" || _dwarves_types "$@"
}

local line name value action description program=${${(Q)words[1]}/#\~\//$HOME/}
local -a specs names subcommand

if [[ $service == pheat ]] && ((CURRENT > 2)); then
	subcommand=($words[2])
elif [[ $service == pheat && $PREFIX != -* ]]; then
	compadd - $($program --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
	return
fi

for line in ${(M)${(f)"$(ARGP_HELP_FMT=opt-doc-col=80,rmargin=999 $program $subcommand --help 2>/dev/null)"}:#[ ](#c2,6)-*}; do
	line=${line##[ ]#}
	names=(${(s:, :)${line%%  *}})
	description=${${${line#*  }##[ ]#}//(#m)[][\\:]/\\$MATCH}
	value=${${(M)names[-1]%%=*}//[]=]}
	case $names[-1] in
	--class_name=*) action='_sequence _dwarves_types' ;;
	*=TYPE) action=_dwarves_types ;;
	*=DIR) action='_files -/' ;;
	*=(N|BYTES)|*=N\]) action=' ' ;;
	*) action=_files ;;
	esac
	for name in ${names%%[[=]*}; do
		case $names[-1]:$name in
		*\]:--*) specs+=("*$name=-[$description]::$value:$action") ;;
		*\]:*) specs+=("*$name-[$description]::$value:$action") ;;
		*=*:--*) specs+=("*$name=[$description]:$value:$action") ;;
		*=*) specs+=("*$name+[$description]:$value:$action") ;;
		*) specs+=("*${name}[$description]") ;;
		esac
	done
done
_arguments -s -S $specs '*:file or name:_dwarves_operand'
